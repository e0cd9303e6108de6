package text

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxDigits keeps a run of digits within an int.
const maxDigits = 9

// A numbered name is cut around one of its numbers.
type numbered struct{ before, digits, after string }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cuts returns name cut around each of its numbers in turn, and its shape without them.
func cuts(name string) (all []numbered, shape string) {
	var rest strings.Builder
	for i := 0; i < len(name); {
		end := i
		for end < len(name) && isDigit(name[end]) {
			end++
		}
		if end == i || end-i > maxDigits {
			end = max(end, i+1)
			rest.WriteString(name[i:end])
		} else {
			all = append(all, numbered{name[:i], name[i:end], name[end:]})
			rest.WriteByte(0)
		}
		i = end
	}
	return all, rest.String()
}

// Compare orders names as people do: ens2 before ens10.
func Compare(a, b string) int {
	const digits = "0123456789"
	for a != "" && b != "" {
		na, nb := len(a)-len(strings.TrimLeft(a, digits)), len(b)-len(strings.TrimLeft(b, digits))
		if na == 0 || nb == 0 {
			na, nb = 1, 1
		}
		if c := cmp.Or(cmp.Compare(na, nb), cmp.Compare(a[:na], b[:nb])); c != 0 {
			return c
		}
		a, b = a[na:], b[nb:]
	}
	return cmp.Compare(len(a), len(b))
}

// Fold writes a set of names briefly: "ens[1-8]f0np0", "gpu[001-007,009],login".
func Fold(names []string) string {
	names = slices.Compact(slices.SortedFunc(slices.Values(names), Compare))
	shapeOf := func(name string) string { _, shape := cuts(name); return shape }
	var parts []string
	for _, alike := range GroupBy(names, shapeOf) {
		parts = append(parts, foldAlike(alike)...)
	}
	return strings.Join(parts, ",")
}

// foldAlike folds names of one shape on whichever number leaves the fewest parts.
func foldAlike(names []string) []string {
	var byPosition [][]numbered
	for _, name := range names {
		all, _ := cuts(name)
		for position, cut := range all {
			if position == len(byPosition) {
				byPosition = append(byPosition, nil)
			}
			byPosition[position] = append(byPosition[position], cut)
		}
	}
	best := names
	for _, column := range byPosition {
		var parts []string
		for _, run := range GroupBy(column, func(n numbered) [2]string { return [2]string{n.before, n.after} }) {
			digits := make([]string, len(run))
			for i, n := range run {
				digits[i] = n.digits
			}
			middle := ranges(digits)
			if len(run) > 1 {
				middle = "[" + middle + "]"
			}
			parts = append(parts, run[0].before+middle+run[0].after)
		}
		if len(column) == len(names) && len(parts) < len(best) {
			best = parts
		}
	}
	return best
}

// Ranges writes rising numbers as "0-7,24".
func Ranges[T ~uint8 | ~uint16 | ~int](numbers []T) string {
	digits := make([]string, len(numbers))
	for i, n := range numbers {
		digits[i] = strconv.Itoa(int(n))
	}
	return ranges(digits)
}

func ranges(digits []string) string {
	var parts []string
	for start := 0; start < len(digits); {
		end := start
		for end+1 < len(digits) && digits[end+1] == successor(digits[end]) {
			end++
		}
		part := digits[start]
		if end > start {
			part += "-" + digits[end]
		}
		parts = append(parts, part)
		start = end + 1
	}
	return strings.Join(parts, ",")
}

// successor adds one and keeps the padding.
func successor(digits string) string {
	n, _ := strconv.Atoi(digits)
	next := strconv.Itoa(n + 1)
	return strings.Repeat("0", max(0, len(digits)-len(next))) + next
}

// GroupBy gathers the items that have the same key, in order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i = len(groups)
			index[k] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
