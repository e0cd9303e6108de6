package cumulus

import (
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/ranges"
)

const digits = "0123456789"

// portName takes "swp1", and a lane of a split cage such as "swp1s0", in any letter case.
func portName(typed string) (string, bool) {
	name := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	position, isSwitchPort := strings.CutPrefix(name, "swp")
	cage, lane, split := strings.Cut(position, "s")
	_, cageOK := cli.Number(cage)
	_, laneOK := cli.Number(lane)
	if !isSwitchPort || !cageOK || split && !laneOK {
		return "", false
	}
	return name, true
}

// expandNames reads "swp1,4-11,swp2s0-3", in which a bare number takes the prefix of the name before it.
// It also takes "swp1-swp4" and "swp1-4s0-1". A malformed list gives no names and no error.
func expandNames(word string) (names []string, err error) {
	const longestName = 64
	prefix := ""
	for item := range strings.SplitSeq(word, ",") {
		if item == "" || len(item) > longestName {
			return nil, nil
		}
		if strings.Contains(digits, item[:1]) {
			item = prefix + item
		}
		names, err = appendRange(names, "", item)
		if err != nil {
			return nil, err
		}
		prefix, _ = ranges.CutTrailingDigits(names[len(names)-1])
	}
	return names, nil
}

// appendRange adds each name that item stands for, behind the part of the name that is already expanded.
func appendRange(names []string, expanded, item string) (_ []string, err error) {
	if len(names) >= fabric.MaxPorts {
		return nil, fabric.ErrTooManyPorts
	}
	head, tail, _ := strings.Cut(item, "-")
	stem, from := ranges.CutTrailingDigits(head)
	tail = strings.TrimPrefix(tail, stem)
	rest := strings.TrimLeft(tail, digits)
	to := strings.TrimSuffix(tail, rest)
	// An end that is too large to be a number still makes a range, so that it meets the limit on ports.
	span, _ := ranges.ParseEnds(from, to, cli.Number)
	isRange := from != "" && to != "" && span.First <= span.Last
	if !isRange { // A plain name may have a hyphen too.
		return append(names, expanded+item), nil
	}
	for n := range span.All() {
		names, err = appendRange(names, expanded+stem+strconv.Itoa(n), rest)
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// expandNumbers gives the numbers of a list such as "0,3-5" once each, in rising order.
// It gives none if the list is malformed or goes past greatest.
func expandNumbers(word string, greatest int) (numbers []string) {
	for n := range numberSet(word, greatest).All() {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}

func numberSet(word string, greatest int) (all cli.Set) {
	for _, span := range cli.Spans(word, cli.Span{Last: greatest}) {
		for n := span.First; n <= span.Last; n++ {
			all |= 1 << n
		}
	}
	return all
}
