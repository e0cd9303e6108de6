package fleet

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/internal/ranges"
)

// A listWord is one word of a host list, such as "gpu[1-3,7]".
type listWord struct {
	text         string
	line, column int  // Both count from 1.
	afterWord    bool // Only space parts it from the word before it, as in a sentence or a command.
}

// listWords returns the words of host lists.
// It also reads MPI host files and Ansible's INI inventories, by passing over settings and headings.
func listWords(lists string) (all []listWord) {
	ofHosts := true // The section lists hosts, unlike [all:vars] or [gpu:children].
	number := 0
	for line := range strings.Lines(lists) {
		number++
		line, _, _ = strings.Cut(line, "#")
		switch content := strings.TrimSpace(line); {
		case strings.HasPrefix(content, "[") && strings.HasSuffix(content, "]"):
			ofHosts = !strings.Contains(content, ":")
		case ofHosts && !strings.HasPrefix(content, ";"):
			all = appendWords(all, line, number)
		}
		if len(all) > MaxHosts { // Expanding these will pass the limit.
			break
		}
	}
	return all
}

// appendWords appends the words of one line, up to its first setting.
func appendWords(all []listWord, line string, number int) []listWord {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	end := 0 // The last word ended here.
	for start, word := range ranges.Split(strings.TrimRightFunc(line, unicode.IsSpace), isSeparator) {
		if strings.Contains(word, "=") || len(all) > MaxHosts {
			break
		}
		if word != "" {
			afterWord := end > 0 && !strings.Contains(line[end:start], ",")
			all = append(all, listWord{word, number, start + 1, afterWord})
			end = start + len(word)
		}
	}
	return all
}

// expandPattern appends the names of one pattern, which may have several brackets.
func expandPattern(hosts []string, pattern string) (all []string, err error) {
	names := []string{""}
	for pattern != "" {
		literal, rest, opens := strings.Cut(pattern, "[")
		spans, rest, closes := strings.Cut(rest, "]")
		if opens != closes || strings.Contains(literal, "]") {
			return nil, errors.New("has an unmatched bracket")
		}
		numbers := []string{""}
		if opens {
			numbers, err = expandSpans(spans)
			if err != nil {
				return nil, err
			}
		}
		if len(hosts)+len(names)*len(numbers) > MaxHosts {
			return nil, errTooManyHosts
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				if len(name)+len(literal)+len(number) > maxValue {
					return nil, fmt.Errorf("has a name longer than %d bytes", maxValue)
				}
				longer = append(longer, name+literal+number)
			}
		}
		names = longer
		pattern = rest
	}
	return append(hosts, names...), nil
}

var errTooManyHosts = fmt.Errorf("passes the limit of %d hosts", MaxHosts)

// expandSpans lists the numbers of "001-003,7", and keeps their padding. Ansible writes a span as 001:003.
func expandSpans(spans string) (numbers []string, err error) {
	for item := range strings.SplitSeq(strings.ReplaceAll(spans, ":", "-"), ",") {
		item = strings.TrimSpace(item)
		first, _, _ := strings.Cut(item, "-")
		span, ok := ranges.Parse(item, ranges.Digits)
		if !ok || len(first) > maxValue {
			return nil, errors.New("has something in brackets that is not a number or a rising range")
		}
		if span.Exceeds(MaxHosts - len(numbers)) {
			return nil, errTooManyHosts
		}
		numbers = append(numbers, span.Names("", len(first), "")...)
	}
	return numbers, nil
}
