package top

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host/counter"
	"github.com/roce-host/roce-host/internal/text"
)

// The table fits in 80 columns with the longest name that a netdev can have.
const (
	nameWidth  = 15
	labelWidth = 5
	absent     = "-"
)

type column struct {
	over, under string // over spans this column and those after it that have none
	width       int
	names       []counter.Name // added up
	show        func(float64) string
}

func columns() []column {
	bits := func(bytes float64) string { return short(8*bytes, 3) }
	count := func(n float64) string { return short(n, 2) }
	percent := func(micros float64) string { return short(micros/1e4, 2) }
	of := func(names ...counter.Name) []counter.Name { return names }
	return []column{
		{"bit/s", "rx", 7, of(counter.RxBytes), bits},
		{"", "tx", 6, of(counter.TxBytes), bits},
		{"pause/s", "rx", 6, of(counter.RxPFCFrames, counter.RxPauseFrames), count},
		{"", "tx", 5, of(counter.TxPFCFrames, counter.TxPauseFrames), count},
		{"paused%", "rx", 5, of(counter.RxPFCMicros), percent},
		{"", "tx", 4, of(counter.TxPFCMicros), percent},
		{"ECN", "/s", 6, of(counter.ECNMarks), count},
		{"CNP/s", "rx", 5, of(counter.CNPsReceived), count},
		{"", "tx", 5, of(counter.CNPsSent), count},
		{"retx", "/s", 5, of(counter.Retransmits), count},
		{"drop", "/s", 5, of(counter.Discards), count},
	}
}

// short gives at least that many digits, with an SI prefix. What is above 0 never shows as 0.
func short(x float64, digits int) string {
	const prefixes = " kMGTPE"
	i := 0
	for ; x >= 999.5 && i < len(prefixes)-1; i++ {
		x /= 1000
	}
	if x == 0 {
		return "0"
	}
	var number string
	for decimals := digits - 1; decimals >= 0; decimals-- {
		if number = strconv.FormatFloat(max(x, 0.1), 'f', decimals, 64); len(number) <= digits+1 {
			break
		}
	}
	return strings.TrimSpace(number + prefixes[i:i+1])
}

func header() []string {
	over, under := fmt.Sprintf("%*s", nameWidth+labelWidth, ""), fmt.Sprintf("%-*s%*s", nameWidth, "port", labelWidth, "prio")
	all := columns()
	for i, c := range all {
		under += fmt.Sprintf("%*s", c.width, c.under)
		if c.over != "" {
			if i+1 < len(all) && all[i+1].over == "" {
				c.width += all[i+1].width
			}
			over += fmt.Sprintf("%*s", c.width, c.over)
		}
	}
	return []string{over, under}
}

type row struct {
	text       string
	isPriority bool
	idle       bool
}

func newRow(name, label string, rates Rates) row {
	r := row{text: fmt.Sprintf("%-*s%*s", nameWidth, text.Escape(name), labelWidth, label), isPriority: name == "", idle: true}
	for _, c := range columns() {
		cell, sum := absent, 0.0
		for _, name := range c.names {
			if rate, present := rates[name]; present {
				sum += rate
				cell = c.show(sum)
			}
		}
		r.text, r.idle = r.text+fmt.Sprintf("%*s", c.width, cell), r.idle && sum == 0
	}
	return r
}

// rows has each port, and under it the priorities that are lossless or in use.
func (f Frame) rows() (rows []row) {
	for _, p := range f.Ports {
		label := "all"
		if !p.Up {
			label = "down"
		}
		rows = append(rows, newRow(p.Name, label, p.Rates))
		for priority := range counter.WholePort {
			label := strconv.Itoa(int(priority))
			if p.lossless.Has(priority) {
				label = "*" + label
			}
			if rates, counted := p.Priorities[priority]; counted {
				if r := newRow("", label, rates); !r.idle || p.lossless.Has(priority) {
					rows = append(rows, r)
				}
			}
		}
	}
	return rows
}

// Table gives the frame in at most height lines, or in as many as it takes if that is 0.
// Where room is short, idle priorities go first, then all priorities, then the last ports.
func (f Frame) Table(height int) []string {
	if len(f.Ports) == 0 {
		return []string{"No port has an RDMA device, or a driver that could provide one."}
	}
	lines, rows := header(), f.rows()
	legend := "* lossless   " + absent + " not counted, or just reset"
	if room := max(height-len(lines)-1, 1); height > 0 && len(rows) > room {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.isPriority && r.idle })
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
