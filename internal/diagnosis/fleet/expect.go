package fleet

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/internal/text"
)

const maxHostFile = 64 * text.MiB

// An Expectation is the hosts that should report.
type Expectation struct {
	Hosts []string
	// doubt says why these may be no hosts at all. A report from any one of them settles that they are.
	doubt error
}

// Expect reads a list such as "gpu[001-511],login1", or the file of such lists that it names.
func Expect(listOrFile string) (Expectation, error) {
	entry, err := os.Lstat(listOrFile)
	if err == nil && !entry.IsDir() || strings.Contains(listOrFile, "/") {
		return expectFile(listOrFile)
	}
	var e Expectation
	const advice = "no host of that name reported; if it is a host, put a comma after it"
	switch {
	case err == nil:
		e.doubt = fmt.Errorf("%s is a folder, and %s", listOrFile, advice)
	case looksLikeFile(listOrFile):
		e.doubt = fmt.Errorf("there is no such file as %s, and %s", listOrFile, advice)
	}
	for _, p := range listWords(listOrFile) {
		e.Hosts, err = expandPattern(e.Hosts, p.text)
		if err != nil {
			return e, fmt.Errorf("the host list %.80q %w", p.text, err)
		}
	}
	if e.Hosts == nil {
		return e, errors.New("the list of expected hosts is empty")
	}
	return e, nil
}

// looksLikeFile reports whether name is one that host files have. None of these endings is a top-level domain.
func looksLikeFile(name string) bool {
	usualNames := `hosts|hostfile|hostlist|machinefile|machines|nodefile|nodelist|nodes|inventory`
	endings := `txt|text|lst|list|ini|inv|inventory|cfg|conf|csv|tsv|dat|json|yaml|yml|toml|hosts|hostfile|nodes`
	return regexp.MustCompile(`(?i)^(` + usualNames + `|[^,\s\[]*\.(` + endings + `))$`).MatchString(name)
}

// expectFile quotes nothing of the file in its errors, and refuses a file whose words are not names of hosts, which
// would be printed as silent. The file may have been given by mistake, and hold passwords.
func expectFile(path string) (e Expectation, err error) {
	data, err := text.ReadFile(path, maxHostFile)
	if err != nil {
		return e, err
	}
	data, err = text.Decode(data)
	if err != nil {
		return e, fmt.Errorf("%s: %w", path, err)
	}
	for _, p := range listWords(string(data)) {
		if !isHostPattern(p.text) {
			return e, fmt.Errorf("%s:%d: the word at column %d is not the name of a host", path, p.line, p.column)
		}
		e.Hosts, err = expandPattern(e.Hosts, p.text)
		if err != nil {
			return e, fmt.Errorf("%s:%d: the host list at column %d %w", path, p.line, p.column, err)
		}
		if p.afterWord && e.doubt == nil {
			e.doubt = fmt.Errorf("%s does not look like a list of hosts: line %d has several words, "+
				"and no host in the file reported", path, p.line)
		}
	}
	if e.Hosts == nil {
		return e, fmt.Errorf("%s names no host", path)
	}
	return e, nil
}

func isHostPattern(word string) bool {
	isForeign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:@%[], ", r)
	}
	return !strings.ContainsFunc(word, isForeign) && !strings.HasSuffix(word, ":")
}

// Confirm returns an error if what was taken for hosts is more likely a missing file, or a file of something else.
func (f *Fleet) Confirm(e Expectation) error {
	if e.doubt != nil && !slices.ContainsFunc(e.Hosts, f.reported()) {
		return e.doubt
	}
	return nil
}

// A listWord is one word of a host list, such as "gpu[1-3,7]".
type listWord struct {
	text         string
	line, column int
	afterWord    bool // Only space parts it from the word before it, as in a sentence or a command.
}

// listWords also reads MPI host files and Ansible's INI inventories, by passing over settings and headings.
func listWords(lists string) (all []listWord) {
	ofHosts, number := true, 0
	for line := range strings.Lines(lists) {
		number++
		line, _, _ = strings.Cut(line, "#")
		switch content := strings.TrimSpace(line); {
		case strings.HasPrefix(content, "[") && strings.HasSuffix(content, "]"):
			ofHosts = !strings.Contains(content, ":") // not [all:vars] or [gpu:children]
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
	inBrackets := false
	isSeparator := func(r rune) bool {
		inBrackets = r == '[' || inBrackets && r != ']'
		return !inBrackets && (r == ',' || unicode.IsSpace(r))
	}
	end := 0
	for word := range strings.FieldsFuncSeq(strings.TrimRightFunc(line, unicode.IsSpace), isSeparator) {
		if strings.Contains(word, "=") || len(all) > MaxHosts {
			break
		}
		start := end + strings.Index(line[end:], word)
		afterWord := end > 0 && !strings.Contains(line[end:start], ",")
		all = append(all, listWord{word, number, start + 1, afterWord})
		end = start + len(word)
	}
	return all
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
			return nil, errors.New("has something in brackets that is not a number or a rising range")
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

// reported returns a test of whether a host gave a report. A name without a domain matches one with any.
func (f *Fleet) reported() func(host string) bool {
	whole, short := map[string]bool{}, map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(f.hosts)), maps.Keys(f.labels)) {
		name = strings.ToLower(name)
		whole[name], short[shortName(name)] = true, true
	}
	return func(host string) bool {
		name := strings.ToLower(host)
		return whole[name] || whole[shortName(name)] || short[name]
	}
}

// silent lists the expected hosts that gave no report.
func (f *Fleet) silent(expected []string) []string {
	if len(expected) == 0 {
		return []string{}
	}
	silent := slices.DeleteFunc(slices.Clone(expected), f.reported())
	slices.SortFunc(silent, text.Compare)
	return slices.Compact(silent)
}
