package dialect_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
	"github.com/roce-host/roce-host/internal/finding"
)

// A story is a configuration in another style than ours, with what an operator
// expects of it. testdata/DIALECT.txt in the dialect's package begins with
// "ports FORMAT", which names its nth port. Then each story has "== title", these
// lines, "--" and the file:
//
//	port NAME
//	policy LINE;LINE              added to the usual policy
//	show JSON                     a subset of the port's summary; "?" is a field left out
//	verdict pfc=fail ets!=pass    the findings that need not pass
//	then LINE;LINE -> VERDICTS    with lines added at the end
//	swap OLD => NEW -> VERDICTS   with text replaced
//
// An unknown key, field, finding or status is refused, since it would test nothing.
// No output may have the word SECRET.
type story struct {
	title, dialect string
	port, policy   string
	shown          map[string]any
	asItIs         variant
	changes        []variant
}

// A variant is a story's file, perhaps changed, with the verdicts that it must get.
type variant struct {
	name, file string
	verdicts   []verdict
}

// A verdict is the status that a finding must have or, if negated, must not have.
type verdict struct {
	text    string
	id      finding.ID
	status  finding.Status
	negated bool
}

// storyFiles has each dialect's file, by its name.
var storyFiles = sync.OnceValue(func() map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join("*", "testdata", "*.txt"))
	for _, path := range paths {
		source, _ := os.ReadFile(path) // A dialect with no stories fails in eachStory.
		files[strings.TrimSuffix(filepath.Base(path), ".txt")] = string(source)
	}
	return files
})

// portName gives the nth port of a dialect, from 1.
func portName(d *fabric.Dialect, n int) string {
	head, _, _ := strings.Cut(storyFiles()[d.Name], "\n")
	return fmt.Sprintf(strings.TrimPrefix(head, "ports "), n)
}

func eachStory(t *testing.T, try func(*testing.T, *fabric.Dialect, story)) {
	for _, d := range writable() {
		parts := strings.Split(storyFiles()[d.Name], "\n== ")
		if len(parts) < 2 || !strings.HasPrefix(parts[0], "ports ") || strings.Contains(parts[0], "\n") {
			t.Errorf("there is no testdata/%s.txt that has a line of ports and then a story", d.Name)
		}
		for _, source := range parts[1:] {
			s, err := parseStory(source)
			s.dialect = d.Name
			t.Run(d.Name+"/"+s.title, func(t *testing.T) {
				if err != nil {
					t.Fatal(err)
				}
				try(t, d, s)
			})
		}
	}
}

// parseStory reads one story, from its title on.
func parseStory(source string) (s story, err error) {
	head, file, hasFile := strings.Cut(source, "\n--\n")
	s.title, head, _ = strings.Cut(head, "\n")
	if !hasFile {
		return s, errors.New(`there is no "--" before the file`)
	}
	s.asItIs = variant{name: "as it is", file: file + "\n"}
	for line := range strings.SplitSeq(head, "\n") {
		if err := s.parseLine(line); err != nil {
			return s, fmt.Errorf("%s: %w", line, err)
		}
	}
	if s.port == "" || s.shown == nil {
		return s, errors.New("a story needs a port and a show")
	}
	return s, nil
}

func (s *story) parseLine(line string) error {
	switch key, rest, _ := strings.Cut(line, " "); {
	case key == "port" && s.port == "":
		s.port = rest
	case key == "show" && s.shown == nil:
		return s.parseShow(rest)
	case key == "policy":
		s.policy += splitLines(rest)
	case key == "verdict":
		return s.asItIs.parseVerdicts(rest)
	case key == "then" || key == "swap":
		return s.parseChange(key, rest)
	default:
		return fmt.Errorf("the key %q is unknown, or may stand only once", key)
	}
	return nil
}

func splitLines(lines string) string { return strings.ReplaceAll(lines, ";", "\n") + "\n" }

func (s *story) parseShow(source string) error {
	if err := json.Unmarshal([]byte(source), &s.shown); err != nil {
		return err
	}
	for field := range s.shown {
		decoder := json.NewDecoder(strings.NewReader(fmt.Sprintf("{%q: null}", field)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(summary.PortSummary)); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) parseChange(key, source string) error {
	change, verdicts, _ := strings.Cut(source, " -> ")
	v := variant{name: change, file: s.asItIs.file + splitLines(change)}
	if key == "swap" {
		from, to, ok := strings.Cut(strings.ReplaceAll(change, `\n`, "\n"), " => ")
		if !ok || !strings.Contains(s.asItIs.file, from) {
			return fmt.Errorf("there is no => after text of the file: %q", from)
		}
		v.file = strings.Replace(s.asItIs.file, from, to, 1)
	}
	err := v.parseVerdicts(verdicts)
	s.changes = append(s.changes, v)
	return err
}

func (v *variant) parseVerdicts(source string) error {
	words := strings.Fields(source)
	if len(words) == 0 {
		return errors.New("there is no verdict")
	}
	for _, word := range words {
		name, status, _ := strings.Cut(word, "=")
		name, negated := strings.CutSuffix(name, "!")
		want := verdict{word, finding.ID("switch." + name), finding.Status(status), negated}
		if !slices.Contains(finding.IDs(), want.id) || !slices.Contains(finding.Statuses(), want.status) {
			return fmt.Errorf("%s names an unknown finding or status", word)
		}
		v.verdicts = append(v.verdicts, want)
	}
	return nil
}

func TestStoryFormatRefusesWhatWouldTestNothing(t *testing.T) {
	const sound = "port e1\nshow {}\n"
	for _, c := range []struct{ head, want string }{
		{sound + "swap 9000 => 1500 -> mtu=fail", "<nil>"},
		{sound + "sawp 9000 => 1500 -> mtu=fail", `the key "sawp" is unknown`},
		{sound + "port e2", "may stand only once"},
		{sound + "show {}", "may stand only once"},
		{sound + "swap 9216 => 1500 -> mtu=fail", "there is no => after text of the file"},
		{sound + "swap 9000 -> mtu=fail", "there is no => after text of the file"},
		{sound + "then mtu 1500 => mtu=fail", "there is no verdict"},
		{sound + "verdict mut!=fail", "unknown finding or status"},
		{sound + "verdict mtu!=fial", "unknown finding or status"},
		{"port e1\n" + `show {"pcf":"?"}`, `unknown field "pcf"`},
		{"port e1", "needs a port and a show"},
	} {
		_, err := parseStory("title\n" + c.head + "\n--\nmtu 9000")
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q gives %v, want %s", c.head, err, c.want)
		}
	}
}
