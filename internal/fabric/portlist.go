package fabric

import (
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/internal/ranges"
)

// ExpandPorts takes --port's values apart. One may be a list, "swp1,swp3", and
// a name may end in a range, "swp1-4" or "Eth1/1-1/4", or hold one as reports print it, "Eth1/[1-4,7]/1".
func ExpandPorts(typed []string) (names []string, err error) {
	for _, list := range typed {
		for _, name := range ranges.Split(list, ranges.IsComma) {
			names, err = expandPort(names, strings.TrimSpace(name))
			if err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// cutRange takes a name apart around its range. If it has none, spans is empty.
func cutRange(name string) (before, spans, after string) {
	if head, rest, opened := strings.Cut(name, "["); opened {
		spans, after, _ = strings.Cut(rest, "]")
		return head, spans, after
	}
	dash := strings.LastIndexByte(name, '-')
	// In a port that is named after its transceiver, as qsfp28-1-1 is, the dashes only part the numbers.
	isNamedAfterCage := strings.HasPrefix(strings.TrimPrefix(strings.ToLower(name), "q"), "sfp")
	if dash < 0 || isNamedAfterCage {
		return name, "", ""
	}
	// The end of a range may repeat part of its start, as in "Eth1/1-1/4".
	before, first := ranges.CutTrailingDigits(name[:dash])
	repeated, last := ranges.CutTrailingDigits(name[dash+1:])
	if before == "" || first == "" || last == "" || !strings.HasSuffix(before, repeated) {
		return name, "", ""
	}
	return before, first + "-" + last, ""
}

// expandPort appends the ports that one name stands for.
func expandPort(names []string, name string) ([]string, error) {
	before, spans, after := cutRange(name)
	if spans == "" {
		return append(names, name), nil
	}
	for item := range strings.SplitSeq(spans, ",") {
		span, ok := ranges.Parse(item, ranges.Integer)
		if !ok {
			return nil, fmt.Errorf("%q is not a range of ports", name)
		}
		if span.Exceeds(MaxPorts - len(names)) {
			return nil, fmt.Errorf("%s: %w", name, ErrTooManyPorts)
		}
		names = append(names, span.Names(before, 0, after)...)
	}
	return names, nil
}
