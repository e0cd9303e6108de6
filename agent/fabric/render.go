package fabric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Render writes the configuration of the ports that were typed, each a name or a range.
func (d *Dialect) Render(w *Wanted, typed []string) ([]string, error) {
	if d.Write == nil {
		return nil, fmt.Errorf("%s is only read, never written", d.Name)
	}
	names, err := ExpandPorts(typed)
	if err != nil {
		return nil, err
	}
	var ports Table[Port]
	var list []*Port
	for _, name := range names {
		proper, ok := d.PortName(name)
		if !ok {
			return nil, fmt.Errorf("%q is not the name of a physical port in %s", name, d.Name)
		}
		if port, added := ports.Add(proper); added {
			port.Name, list = proper, append(list, port)
		}
	}
	return d.Write(w, StepsPort, list)
}

// ExpandPorts takes --port's values apart. One may be a list, "swp1,swp3", and
// a name may end in a range, "swp1-4", or hold one as reports print it, "Eth1/[1-4,7]/1".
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

func expandPort(names []string, name string) ([]string, error) {
	const digits = "0123456789"
	before, rest, opened := strings.Cut(name, "[")
	spans, after, closed := strings.Cut(rest, "]")
	if !opened || !closed {
		head, ranged := strings.CutSuffix(strings.TrimRight(name, digits), "-")
		if before, after = strings.TrimRight(head, digits), ""; !ranged || before == head || before == "" {
			return append(names, name), nil
		}
		spans = name[len(before):]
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
