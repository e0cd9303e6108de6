package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Steps prints old → new for each port, with disruptive steps marked.
func (p *Printer) Steps(steps []Step) {
	var blocks []Block
	for _, ofPort := range text.GroupBy(steps, func(s Step) string { return s.Port }) {
		blocks = append(blocks, Block{Port: ofPort[0].Port, Rows: stepRows(ofPort)})
	}
	slices.SortStableFunc(blocks, func(a, b Block) int { return text.Compare(a.Port, b.Port) })
	p.Blocks(blocks)
}

// stepRows returns the rows for the steps of one port.
func stepRows(steps []Step) (rows [][]string) {
	for _, step := range steps {
		mark := "  "
		if step.Disruptive {
			mark = "! "
		}
		rows = append(rows, []string{mark + string(step.Setting), step.describe()})
		if step.NoUndo != "" {
			rows = append(rows, []string{"", "rollback cannot restore " + step.NoUndo})
		}
	}
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.AlsoHits != nil }); i >= 0 {
		rows = append(rows, []string{"!", "a link reset also interrupts " + strings.Join(steps[i].AlsoHits, " and ")})
	}
	return rows
}

// describe returns the change, as in "1500 → 9000  [held, resets the link]".
func (s Step) describe() string {
	change := s.From + " → " + s.To
	if s.Note != "" {
		change += " (" + s.Note + ")"
	}
	var remarks []string
	if s.Held {
		remarks = append(remarks, "held")
	}
	if s.Disruptive {
		remarks = append(remarks, s.Harm)
	}
	if s.LinkResets > 1 {
		remarks = append(remarks, fmt.Sprintf("up to %d resets", s.LinkResets))
	}
	if remarks == nil {
		return change
	}
	return change + "  [" + strings.Join(remarks, ", ") + "]"
}
