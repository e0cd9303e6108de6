package top

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/internal/diagnosis/inspect"
	"github.com/roce-host/roce-host/internal/host/counter"
	"github.com/roce-host/roce-host/internal/text"
)

// The table fits in 80 columns with the longest name that a netdev can have.
const (
	nameWidth  = 15
	labelWidth = 5
	absent     = "-"
)

// A column shows the sum of some counters' rates.
type column struct {
	label    string
	width    int
	counters []counter.Name
}

// A columnGroup is the columns that stand under one title, and have one unit.
type columnGroup struct {
	title   string
	format  func(rate float64) string
	columns []column
}

func columnGroups() []columnGroup {
	return []columnGroup{
		{"bit/s", formatBits, []column{
			{"rx", 7, []counter.Name{counter.RxBytes}},
			{"tx", 6, []counter.Name{counter.TxBytes}},
		}},
		{"pause/s", formatCount, []column{
			{"rx", 6, []counter.Name{counter.RxPFCFrames, counter.RxPauseFrames}},
			{"tx", 5, []counter.Name{counter.TxPFCFrames, counter.TxPauseFrames}},
		}},
		{"paused%", formatPercent, []column{
			{"rx", 5, []counter.Name{counter.RxPFCMicros}},
			{"tx", 4, []counter.Name{counter.TxPFCMicros}},
		}},
		{"ECN", formatCount, []column{{"/s", 6, []counter.Name{counter.ECNMarks}}}},
		{"CNP/s", formatCount, []column{
			{"rx", 5, []counter.Name{counter.CNPsReceived}},
			{"tx", 5, []counter.Name{counter.CNPsSent}},
		}},
		{"retx", formatCount, []column{{"/s", 5, []counter.Name{counter.Retransmits}}}},
		{"drop", formatCount, []column{{"/s", 5, []counter.Name{counter.Discards}}}},
	}
}

func formatBits(bytes float64) string     { return short(8*bytes, 3) }
func formatCount(n float64) string        { return short(n, 2) }
func formatPercent(micros float64) string { return short(micros/(microsInSecond/100), 2) }

// short writes x with at least that many digits, and an SI prefix. What is above 0 never shows as 0.
func short(x float64, digits int) string {
	if x == 0 {
		return "0"
	}
	prefixes := []string{"", "k", "M", "G", "T", "P", "E"}
	for x >= 999.5 && len(prefixes) > 1 {
		x /= 1000
		prefixes = prefixes[1:]
	}
	for decimals := digits - 1; ; decimals-- {
		if number := strconv.FormatFloat(max(x, 0.1), 'f', decimals, 64); len(number) <= digits+1 || decimals == 0 {
			return number + prefixes[0]
		}
	}
}

// header returns the line of the groups' titles, and that of the columns' labels.
func header() []string {
	titles := ""
	labels := fmt.Sprintf("%-*s%*s", nameWidth, "port", labelWidth, "prio")
	for _, group := range columnGroups() {
		for _, c := range group.columns {
			labels += fmt.Sprintf("%*s", c.width, c.label)
		}
		titles += fmt.Sprintf("%*s", len(labels)-len(titles), group.title)
	}
	return []string{titles, labels}
}

// A row is one line of the table: a port, or one of its priorities.
type row struct {
	text       string
	isPriority bool
	isActive   bool // Some rate in the row is above 0.
}

// newRow lays the rates out. A priority's row has no name.
func newRow(name, label string, rates Rates) row {
	r := row{text: fmt.Sprintf("%-*s%*s", nameWidth, text.Escape(name), labelWidth, label), isPriority: name == ""}
	for _, group := range columnGroups() {
		for _, c := range group.columns {
			cell := absent
			if sum, counted := rates.sum(c.counters); counted {
				cell = group.format(sum)
				r.isActive = r.isActive || sum != 0
			}
			r.text += fmt.Sprintf("%*s", c.width, cell)
		}
	}
	return r
}

// sum adds up the rates of some counters, and reports whether any of them is known.
func (r Rates) sum(names []counter.Name) (sum float64, counted bool) {
	for _, name := range names {
		if rate, known := r[name]; known {
			sum += rate
			counted = true
		}
	}
	return sum, counted
}

// rows returns a row for each port, and under it one for each priority that is lossless or in use.
func (f Frame) rows() (rows []row) {
	for _, p := range f.Ports {
		label := "all"
		if !p.Up {
			label = "down"
		}
		rows = append(rows, newRow(p.Name, label, p.Rates))
		for _, priority := range slices.Sorted(maps.Keys(p.Priorities)) {
			if p.lossless.Has(priority) {
				rows = append(rows, newRow("", fmt.Sprintf("*%d", priority), p.Priorities[priority]))
			} else if r := newRow("", strconv.Itoa(int(priority)), p.Priorities[priority]); r.isActive {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

// Table returns the frame in at most height lines, or in as many as it takes if that is 0.
// Where room is short, idle priorities go first, then all priorities, then the last ports.
func (f Frame) Table(height int) []string {
	if len(f.Ports) == 0 {
		return []string{inspect.NoPorts}
	}
	lines := header()
	rows := f.rows()
	legend := "* lossless   " + absent + " not counted, or just reset"
	if room := max(height-len(lines)-1, 1); height > 0 && len(rows) > room {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.isPriority && !r.isActive })
		if all := len(rows); all > room {
			rows = slices.DeleteFunc(rows, func(r row) bool { return r.isPriority })
			rows = rows[:min(len(rows), room)]
			legend = text.Count(all-len(rows), "row") + " hidden: name some ports, or enlarge the window"
		}
	}
	for _, r := range rows {
		lines = append(lines, r.text)
	}
	return append(lines, legend)
}
