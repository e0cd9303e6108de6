package junos

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// portName takes "et-0/0/1", "ET-0/0/1:2", "et0/0/1" and, as LLDP may give it, "et-0/0/1.0".
func portName(typed string) (string, bool) {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), ".")
	position := strings.TrimLeft(name, "eglmtx")
	media := strings.TrimSuffix(name, position)
	position = strings.TrimLeft(position, "- ")
	if !tree.OneOf(media, "et", "xe", "ge", "mge", "xle") || !isPosition(position) {
		return "", false
	}
	return media + "-" + position, true
}

// isPosition takes "FPC/PIC/PORT", with or without ":CHANNEL" behind it.
func isPosition(text string) bool {
	cage, channel, channelised := strings.Cut(text, ":")
	numbers := strings.Split(cage, "/")
	return len(numbers) == 3 && !slices.ContainsFunc(numbers, isNoNumber) && (!channelised || isNumber(channel))
}

func isNumber(word string) bool {
	_, ok := cli.Number(word)
	return ok
}

func isNoNumber(word string) bool { return !isNumber(word) }

// isAggregate takes the name of an aggregated Ethernet interface, such as "ae1".
func isAggregate(word string) bool {
	return strings.HasPrefix(word, "ae") && isNumber(word[len("ae"):])
}

// glob matches as a shell does, except that * takes slashes too.
func glob(pattern, name string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok && !strings.ContainsAny(prefix, "*?[") {
		return strings.HasPrefix(name, prefix)
	}
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, "/", "|"), "[!", "[^")
	matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "|"))
	return matched
}

// globCost is what one call of glob costs of the tree's budget.
func globCost(pattern, name string) int { return len(pattern) * len(name) / 8 }

// expand gives the names that "et-0/0/[0-3,8]:[0-1]" stands for, or nil if the pattern is malformed.
func expand(t *tree.Tree, pattern string) []string {
	names := []string{""}
	for {
		literal, rest, hasList := strings.Cut(pattern, "[")
		numbers, after, _ := strings.Cut(rest, "]")
		var longer []string
		for _, name := range names {
			if hasList {
				longer = appendNumbered(t, longer, name+literal, numbers)
			} else {
				longer = append(longer, name+literal)
			}
			if !t.Spend(len(name) + len(literal) + len(numbers)) {
				return nil
			}
		}
		if !hasList {
			return longer
		}
		names = longer
		pattern = after
	}
}

// appendNumbered adds a name for each number of a list such as "0-3,8".
func appendNumbered(t *tree.Tree, names []string, prefix, numbers string) []string {
	const anyNumber = 1 << 40
	for _, span := range cli.Spans(numbers, cli.Span{Last: anyNumber}) {
		if len(names)+span.Last-span.First >= fabric.MaxPorts {
			t.Fail(fabric.ErrTooManyPorts)
		}
		for n := span.First; n <= span.Last && t.Spend(len(prefix)); n++ {
			names = append(names, prefix+strconv.Itoa(n))
		}
	}
	return names
}

// expandBetween gives the ports of "et-0/0/0 to et-0/0/3", or nil if the two ends do not make a range.
func expandBetween(t *tree.Tree, first, last string) []string {
	first, firstOK := portName(first)
	last, lastOK := portName(last)
	if !firstOK || !lastOK || strings.Contains(first, ":") != strings.Contains(last, ":") {
		return nil
	}
	const separators = "-//:" // These stand before the FPC, the PIC, the port and the channel.
	isSeparator := func(c rune) bool { return strings.ContainsRune(separators, c) }
	from, to := strings.FieldsFunc(first, isSeparator), strings.FieldsFunc(last, isSeparator)
	pattern := from[0]
	for i := 1; i < len(from); i++ {
		pattern += fmt.Sprintf("%c[%s-%s]", separators[i-1], from[i], to[i])
	}
	return expand(t, pattern)
}
