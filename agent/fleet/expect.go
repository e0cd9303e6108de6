package fleet

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/agent/text"
)

const maxHostFile = 64 * text.MiB

// Expected returns the hosts of a list such as "gpu[001-511],login1", or of the file of such lists that it names.
func Expected(listOrFile string) ([]string, error) {
	if info, err := os.Stat(listOrFile); (err != nil || info.IsDir()) && !strings.Contains(listOrFile, "/") {
		return expand(listOrFile)
	}
	data, err := text.ReadFile(listOrFile, maxHostFile)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	return expand(string(data))
}

// expand also reads MPI host files and Ansible's INI inventories, by passing over settings and headings.
func expand(lists string) (hosts []string, err error) {
	ofHosts := true
	for line := range strings.Lines(lists) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			ofHosts = !strings.Contains(line, ":") // not [all:vars] or [gpu:children]
			continue
		}
		inBrackets := false
		for pattern := range strings.FieldsFuncSeq(line, func(r rune) bool {
			inBrackets = r == '[' || inBrackets && r != ']'
			return !inBrackets && (r == ',' || unicode.IsSpace(r))
		}) {
			if !ofHosts || strings.Contains(pattern, "=") {
				break
			}
			if hosts, err = expandPattern(hosts, pattern); err != nil {
				return nil, fmt.Errorf("the host list %.80q %w", pattern, err)
			}
		}
	}
	if len(hosts) == 0 {
		return nil, errors.New("the list of expected hosts is empty")
	}
	return hosts, nil
}

// expandPattern appends the names of one pattern, which may have several brackets.
func expandPattern(hosts []string, pattern string) ([]string, error) {
	names := []string{""}
	for pattern != "" {
		literal, rest, opens := strings.Cut(pattern, "[")
		spans, rest, closes := strings.Cut(rest, "]")
		if opens != closes || strings.Contains(literal, "]") {
			return nil, errors.New("has an unmatched bracket")
		}
		numbers := []string{""}
		if opens {
			var err error
			if numbers, err = expandSpans(spans); err != nil {
				return nil, err
			}
		}
		if len(hosts)+len(names)*len(numbers) > MaxHosts {
			return nil, tooManyHosts()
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
		names, pattern = longer, rest
	}
	return append(hosts, names...), nil
}

func tooManyHosts() error { return fmt.Errorf("passes the limit of %d hosts", MaxHosts) }

// expandSpans lists "001-003,7", keeping the padding. Ansible writes a span as 001:003.
func expandSpans(spans string) (numbers []string, err error) {
	for span := range strings.SplitSeq(strings.ReplaceAll(spans, ":", "-"), ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(span), "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 32)
		last, errLast := strconv.ParseUint(to, 10, 32)
		if errFirst != nil || errLast != nil || first > last || len(from) > maxValue {
			return nil, fmt.Errorf("has %.40q, which is not a number or a rising range", span)
		}
		if uint64(len(numbers))+last-first >= MaxHosts {
			return nil, tooManyHosts()
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}

func shortName(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}

// silent lists the expected hosts that gave no report. A name without a domain matches one with any.
func (f *Fleet) silent(expected []string) []string {
	silent := []string{}
	if len(expected) == 0 {
		return silent
	}
	whole, short := map[string]bool{}, map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(f.hosts)), maps.Keys(f.labels)) {
		name = strings.ToLower(name)
		whole[name], short[shortName(name)] = true, true
	}
	for _, host := range expected {
		if name := strings.ToLower(host); !whole[name] && !whole[shortName(name)] && !short[name] {
			silent = append(silent, host)
		}
	}
	slices.SortFunc(silent, text.Compare)
	return slices.Compact(silent)
}
