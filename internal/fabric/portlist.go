package fabric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ExpandPorts takes --port's values apart. One may be a list, "swp1,swp3", and
// a name may end in a range, "swp1-4" or "Eth1/1-1/4", or hold one as reports print it, "Eth1/[1-4,7]/1".
func ExpandPorts(typed []string) (names []string, err error) {
	for _, list := range typed {
		inBrackets := false
		separates := func(c rune) bool {
			inBrackets = c == '[' || inBrackets && c != ']'
			return c == ',' && !inBrackets
		}
		start := 0
		for i, c := range list + "," {
			if separates(c) || i == len(list) {
				if names, err = expandPort(names, strings.TrimSpace(list[start:i])); err != nil {
					return nil, err
				}
				start = i + 1
			}
		}
	}
	return names, nil
}

// cutRange takes a name apart around its range, if it has one.
func cutRange(name string) (before, spans, after string) {
	const digits = "0123456789"
	if head, rest, opened := strings.Cut(name, "["); opened {
		spans, after, _ = strings.Cut(rest, "]")
		return head, spans, after
	}
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 {
		return name, "", ""
	}
	from, to := name[:dash], name[dash+1:]
	before, repeated := strings.TrimRight(from, digits), strings.TrimRight(to, digits)
	if before == "" || before == from || repeated == to || !strings.HasSuffix(before, repeated) {
		return name, "", ""
	}
	return before, from[len(before):] + "-" + to[len(repeated):], ""
}

func expandPort(names []string, name string) ([]string, error) {
	before, spans, after := cutRange(name)
	if spans == "" {
		return append(names, name), nil
	}
	for span := range strings.SplitSeq(spans, ",") {
		from, to, ranged := strings.Cut(span, "-")
		if !ranged {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || last < first {
			return nil, fmt.Errorf("%q is not a range of ports", name)
		}
		if last-first >= MaxPorts-len(names) {
			return nil, fmt.Errorf("%s: %w", name, ErrTooManyPorts)
		}
		names = slices.Grow(names, last-first+1)
		for n := range last - first + 1 {
			names = append(names, before+strconv.Itoa(first+n)+after)
		}
	}
	return names, nil
}
