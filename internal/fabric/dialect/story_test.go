package dialect_test

import (
	"cmp"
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
	"github.com/roce-host/roce-host/internal/fabric/audit"
	"github.com/roce-host/roce-host/internal/fabric/dialect"
	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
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
// No output may have the word SECRET.
type story struct {
	dialect, port, file string
	wanted              *fabric.Wanted
}

// storyFiles has each dialect's file, by its name.
var storyFiles = sync.OnceValue(func() map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join("*", "testdata", "*.txt"))
	for _, path := range paths {
		source, _ := os.ReadFile(path) // a dialect with no stories fails below
		files[strings.TrimSuffix(filepath.Base(path), ".txt")] = string(source)
	}
	return files
})

// portName gives the nth port of a dialect, from 1.
func portName(d *fabric.Dialect, n int) string {
	head, _, _ := strings.Cut(storyFiles()[d.Name], "\n")
	return fmt.Sprintf(strings.TrimPrefix(head, "ports "), n)
}

func eachStory(t *testing.T, try func(t *testing.T, s story, head string)) {
	for _, d := range writable() {
		stories := strings.Split(storyFiles()[d.Name], "\n== ")[1:]
		if len(stories) == 0 {
			t.Errorf("there is no testdata/%s.txt with a story", d.Name)
		}
		for _, told := range stories {
			head, file, _ := strings.Cut(told, "\n--\n")
			title, head, _ := strings.Cut(head, "\n")
			t.Run(d.Name+"/"+title, func(t *testing.T) { try(t, story{dialect: d.Name, file: file + "\n"}, head) })
		}
	}
}

func TestStories(t *testing.T) { eachStory(t, tell) }

// TestFilesStayData puts a password under each line of each story, and an escape sequence in each line.
func TestFilesStayData(t *testing.T) {
	a := usualAudit(t)
	secrets := []string{
		"username admin password 0 SECRET", "tacacs-server host 192.0.2.1 key 7 SECRET", "snmp-server community SECRET ro",
		"local-user admin password irreversible-cipher SECRET", `encrypted-password "SECRET";`, `"passkey": "SECRET",`, "hashed-password: SECRET",
		"ntp authentication-key 1 md5 SECRET", "enable secret SECRET",
	}
	eachStory(t, func(t *testing.T, s story, _ string) {
		d, err := dialect.Named(s.dialect)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(s.file, "\n")
		for i, line := range lines {
			secret := secrets[i%len(secrets)]
			for _, spoilt := range []string{
				line + "\n" + secret, line + "\n      " + secret, line + " " + secret,
				line + "\x1b]0;x\a", line + "\u009b2J", strings.Replace(line, `": "`, `": "\u001b[2J`, 1),
			} {
				file := strings.Join(slices.Concat(lines[:i], []string{spoilt}, lines[i+1:]), "\n")
				if output := allOutput(a, d, file); strings.Contains(output, "SECRET") || strings.ContainsAny(output, "\x1b\a\u009b") {
					t.Fatalf("%q gives %q", spoilt, output)
				}
			}
		}
	})
}

// allOutput is what "switch check" and "switch show" print, as text and as JSON.
func allOutput(a *audit.Audit, d *fabric.Dialect, file string) string {
	sw, err := dialect.Read("leaf", []byte(file), d)
	if err != nil {
		return err.Error()
	}
	var output strings.Builder
	printer, result, shown := report.NewPrinter(&output), a.Check(sw), summary.Of(sw, sw.Listed())
	audit.Print(printer, []audit.Result{result})
	shown.Print(printer)
	if err := errors.Join(printer.Flush(), report.JSON(&output, result.Findings), report.JSON(&output, shown)); err != nil {
		return err.Error()
	}
	return output.String()
}

func tell(t *testing.T, s story, head string) {
	given := map[string][]string{}
	for line := range strings.SplitSeq(head, "\n") {
		key, rest, _ := strings.Cut(line, " ")
		given[key] = append(given[key], rest)
	}
	lines := strings.NewReplacer(";", "\n").Replace
	s.port = given["port"][0]
	s.wanted = wanted(t, "[ports.gpu]\nmatch.name = '*'\nmtu = 9000\n"+lines(strings.Join(given["policy"], ";")))
	path := s.judge(t, "as it is", s.file, strings.Join(given["verdict"], " "), true)
	got := encoded(t, summary.OfPort(path.Port))
	if want := given["show"][0]; !ifacetest.Contains(decoded[map[string]any](t, got), decoded[map[string]any](t, []byte(want))) {
		t.Errorf("shown as %s\nwant %s", got, want)
	}
	for _, change := range given["then"] {
		added, verdicts, _ := strings.Cut(change, " -> ")
		s.judge(t, added, s.file+lines(added)+"\n", verdicts, false)
	}
	for _, change := range given["swap"] {
		swap, verdicts, _ := strings.Cut(change, " -> ")
		from, to, _ := strings.Cut(strings.ReplaceAll(swap, `\n`, "\n"), " => ")
		if !strings.Contains(s.file, from) {
			t.Errorf("there is no %q", from)
		}
		s.judge(t, swap, strings.Replace(s.file, from, to, 1), verdicts, false)
	}
}

func (s story) judge(t *testing.T, what, file, verdicts string, othersPass bool) *fabric.Path {
	sw, err := dialect.Read("leaf", []byte(file), nil)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	port := sw.Find(s.port)
	if sw.Dialect.Name != s.dialect || port == nil {
		t.Fatalf("%s: read as %s, with ports %q", what, sw.Dialect.Name, fabric.Names(sw.Ports))
	}
	path := fabric.Follow(sw, port, s.wanted)
	findings := append(path.Findings(s.port), sw.Findings()...)
	if output, _ := json.Marshal(findings); strings.Contains(string(output), "SECRET") {
		t.Errorf("%s: a secret in %s", what, output)
	}
	got, problems := map[string]finding.Status{"config": finding.Pass}, ""
	for _, f := range findings {
		got[strings.TrimPrefix(string(f.ID), "switch.")] = f.Status
		if f.Status != finding.Pass {
			problems += fmt.Sprintf("\n\t%s %s %s: %s", f.Status, f.ID, f.Source, f.Message)
		}
	}
	met := true
	for verdict := range strings.FieldsSeq(verdicts) {
		id, status, _ := strings.Cut(verdict, "=")
		id, negated := strings.CutSuffix(id, "!")
		met = met && (got[id] == finding.Status(status)) != negated
		delete(got, id)
	}
	for id, status := range got {
		met = met && (status == finding.Pass || !othersPass && (id != "config" || status != finding.Unknown))
	}
	if !met {
		t.Errorf("%s: want %s%s", what, cmp.Or(verdicts, "passes"), problems)
	}
	return path
}

func TestCommandsThatMendSeveralFindingsStandOnce(t *testing.T) {
	const file = `set system host-name leaf
set interfaces et-0/0/1 mtu 9216
set class-of-service interfaces et-0/0/1 unit 0 classifiers dscp default
`
	sw, err := dialect.Read("leaf", []byte(file), nil)
	if err != nil {
		t.Fatal(err)
	}
	a := usualAudit(t)
	a.Ports = []string{"et-0/0/1"}
	fixes := string(encoded(t, a.Check(sw).Findings))
	if strings.Count(fixes, "delete class-of-service interfaces") != 1 || !strings.Contains(fixes, "the fix of switch.dscp mends this too") {
		t.Error(fixes)
	}
}

func TestLetterCaseAloneNamesNoDialect(t *testing.T) {
	const typedOnOS10 = "interface port-channel 10\n mtu 9000\ninterface eth 1/1/1\n channel-group 10\n"
	if sw, err := dialect.Read("leaf", []byte(typedOnOS10), nil); err == nil && sw.Dialect.Name != "dell-os10" {
		t.Errorf("read as %s", sw.Dialect.Name)
	}
}
