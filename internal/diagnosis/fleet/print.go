package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
)

// maxRows keeps the lists that only repeat or qualify the outliers to a screenful.
const maxRows = 20

// Print writes the result for an operator, the problems first.
func (r *Result) Print(out *report.Printer) {
	section := func(heading string, rows [][]string) {
		if len(rows) > 0 {
			out.Heading(heading)
			out.Table("  ", rows)
			out.Line("")
		}
	}
	section("Odd ones out", r.outlierRows())
	if len(r.Silent) > 0 {
		section("Silent", [][]string{{text.Fold(r.Silent)}})
	}
	section("Broken reports", collect(r.Broken, func(b Broken) []string { return []string{b.String()} }))
	section("Reported more than once; the last report counts", r.duplicateRows())
	section("Usual", r.usualRows())
	section("Hosts that are alike", r.groupRows())
	out.Line("%s", r.tally())
}

// shown shortens a policy's hash, as git does.
func shown(what What, value string) string {
	const hashDigits = 12
	if what == whatPolicy {
		return value[:min(len(value), hashDigits)]
	}
	return value
}

// outlierRows lists each way of being odd, the rarest first, with its hosts and their ports below it.
func (r *Result) outlierRows() (rows [][]string) {
	kinds := text.GroupBy(r.Outliers, func(o Outlier) [2]string { return [2]string{string(o.What), o.Got} })
	slices.SortStableFunc(kinds, func(a, b []Outlier) int { return len(a) - len(b) })
	for _, alike := range kinds {
		what := alike[0].What
		heading := fmt.Sprintf("%s is %s, usually %s", what, shown(what, alike[0].Got), shown(what, alike[0].Usual))
		rows = append(rows, []string{heading})
		for _, onPorts := range text.GroupBy(alike, func(o Outlier) string { return strings.Join(o.Ports, "\x00") }) {
			hosts := collect(onPorts, func(o Outlier) string { return o.Host })
			rows = append(rows, []string{"  " + text.Fold(hosts) + "  " + text.Fold(onPorts[0].Ports)})
		}
	}
	return rows
}

func (b Broken) String() string { return b.Source + ": " + strings.TrimSpace(b.Host+" "+b.Error) }

func (r *Result) duplicateRows() (rows [][]string) {
	for _, alike := range text.GroupBy(r.Duplicates, func(d Duplicate) bool { return d.Differ }) {
		hosts := collect(alike, func(d Duplicate) string { return d.Host })
		how := "the same each time"
		if alike[0].Differ {
			how = "with differences"
		}
		rows = append(rows, []string{how, text.Fold(hosts)})
	}
	return rows
}

func (r *Result) usualRows() (rows [][]string) {
	for _, u := range r.Usual {
		if u.Value != unknown || u.What.isFinding() {
			rows = append(rows, []string{string(u.What), shown(u.What, u.Value), text.Count(u.Hosts, "host")})
		}
	}
	return rows
}

func (r *Result) groupRows() (rows [][]string) {
	for _, g := range r.Groups[:min(len(r.Groups), maxRows)] {
		hosts := g.Hosts
		if len(g.Differs) > 0 {
			hosts += "  (odd: " + strings.Trim(fmt.Sprint(g.Differs), "[]") + ")"
		}
		rows = append(rows, []string{fmt.Sprint(g.Count), hosts})
	}
	if more := len(r.Groups) - maxRows; more > 0 {
		rows = append(rows, []string{"", "and " + text.Count(more, "more group") + "; --json has them all"})
	}
	return rows
}

// tally returns the last line, such as "5 hosts, 2 odd, 2 silent".
func (r *Result) tally() string {
	odd := slices.CompactFunc(slices.Clone(r.Outliers), func(a, b Outlier) bool { return a.Host == b.Host })
	tally := fmt.Sprintf("%s, %d odd", text.Count(r.Hosts, "host"), len(odd))
	if len(r.Silent) > 0 {
		tally += fmt.Sprintf(", %d silent", len(r.Silent))
	}
	if len(r.Broken) > 0 {
		tally += ", " + text.Count(len(r.Broken), "broken report")
	}
	for _, u := range r.Usual {
		if u.fails() {
			tally += fmt.Sprintf("; %s fails on %d", strings.TrimPrefix(string(u.What), findingPrefix), u.Hosts)
		}
	}
	return tally
}
