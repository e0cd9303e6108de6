package text

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// maxDigits keeps a run of digits within an int.
const maxDigits = 9

// A cutName is a name that is cut around one of its numbers.
type cutName struct{ before, digits, after string }

// cutsOf gives name cut around each of its numbers in turn.
func cutsOf(name string) iter.Seq2[int, cutName] {
	return func(yield func(int, cutName) bool) {
		position := 0
		for start := 0; start < len(name); {
			digits := leadingDigits(name[start:])
			end := start + max(digits, 1)
			if digits > 0 && digits <= maxDigits {
				if !yield(position, cutName{name[:start], name[start:end], name[end:]}) {
					return
				}
				position++
			}
			start = end
		}
	}
}

// Compare orders names as people do: ens2 before ens10.
func Compare(a, b string) int {
	for a != "" && b != "" {
		// Two numbers are compared whole, the shorter first. Anything else is compared a byte at a time.
		lengthA, lengthB := leadingDigits(a), leadingDigits(b)
		if lengthA == 0 || lengthB == 0 {
			lengthA, lengthB = 1, 1
		}
		if order := cmp.Or(cmp.Compare(lengthA, lengthB), cmp.Compare(a[:lengthA], b[:lengthB])); order != 0 {
			return order
		}
		a, b = a[lengthA:], b[lengthB:]
	}
	return cmp.Compare(len(a), len(b))
}

// Fold writes a set of names briefly: "ens[1-8]f0np0", "gpu[001-007,009],login".
func Fold(names []string) string {
	names = slices.Compact(slices.SortedFunc(slices.Values(names), Compare))
	var parts []string
	for _, alike := range GroupBy(names, shapeOf) {
		parts = append(parts, foldAlike(alike)...)
	}
	return strings.Join(parts, ",")
}

// shapeOf returns the name with a NUL for each number.
func shapeOf(name string) string {
	var shape strings.Builder
	shape.Grow(len(name))
	rest := name
	for _, cut := range cutsOf(name) {
		shape.WriteString(cut.before[len(name)-len(rest):])
		shape.WriteByte(0)
		rest = cut.after
	}
	shape.WriteString(rest)
	return shape.String()
}

// foldAlike folds names of one shape on whichever number leaves the fewest parts.
func foldAlike(names []string) []string {
	var byPosition [][]cutName
	for _, name := range names {
		for position, cut := range cutsOf(name) {
			if position == len(byPosition) {
				byPosition = append(byPosition, make([]cutName, 0, len(names)))
			}
			byPosition[position] = append(byPosition[position], cut)
		}
	}
	best := names
	for _, cuts := range byPosition {
		varies := slices.ContainsFunc(cuts, func(c cutName) bool { return c.digits != cuts[0].digits })
		if !varies || len(cuts) != len(names) {
			continue
		}
		if groups := GroupBy(cuts, cutName.withoutNumber); len(groups) < len(best) {
			best = Map(groups, foldNumber)
		}
	}
	return best
}

func (c cutName) withoutNumber() [2]string { return [2]string{c.before, c.after} }

// foldNumber writes names that differ only in the number at which they are cut as one.
func foldNumber(cuts []cutName) string {
	numbers := joinRuns(Map(cuts, func(c cutName) string { return c.digits }))
	if len(cuts) > 1 {
		numbers = "[" + numbers + "]"
	}
	return cuts[0].before + numbers + cuts[0].after
}

// Ranges writes rising numbers as "0-7,24".
func Ranges[T ~uint8 | ~uint16 | ~int](numbers []T) string {
	return joinRuns(Map(numbers, func(n T) string { return strconv.Itoa(int(n)) }))
}

// joinRuns lists numbers, and writes each run of consecutive ones as its first and its last.
func joinRuns(numbers []string) string {
	var parts []string
	for i, number := range numbers {
		if i == 0 || number != successor(numbers[i-1]) {
			parts = append(parts, number)
		} else if i+1 == len(numbers) || numbers[i+1] != successor(number) {
			parts[len(parts)-1] += "-" + number
		}
	}
	return strings.Join(parts, ",")
}

// successor adds one and keeps the padding.
func successor(digits string) string {
	n, _ := strconv.Atoi(digits)
	next := strconv.Itoa(n + 1)
	return strings.Repeat("0", max(len(digits)-len(next), 0)) + next
}

// leadingDigits counts the digits at the start of s.
func leadingDigits(s string) (count int) {
	for count < len(s) && '0' <= s[count] && s[count] <= '9' {
		count++
	}
	return count
}
