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
		block := Block{Port: ofPort[0].Port}
		for _, step := range ofPort {
			mark, change := " ", step.From+" → "+step.To
			var remarks []string
			if step.Note != "" {
				change += " (" + step.Note + ")"
			}
			if step.Held {
				remarks = append(remarks, "held")
			}
			if step.Disruptive {
				mark, remarks = "!", append(remarks, step.Harm)
			}
			if step.LinkResets > 1 {
				remarks = append(remarks, fmt.Sprintf("up to %d resets", step.LinkResets))
			}
			if remarks != nil {
				change += "  [" + strings.Join(remarks, ", ") + "]"
			}
			block.Rows = append(block.Rows, []string{mark + " " + string(step.Setting), change})
			if step.NoUndo != "" {
				block.Rows = append(block.Rows, []string{"", "rollback cannot restore " + step.NoUndo})
			}
		}
		if i := slices.IndexFunc(ofPort, func(s Step) bool { return s.AlsoHits != nil }); i >= 0 {
			warning := "a link reset also interrupts " + strings.Join(ofPort[i].AlsoHits, " and ")
			block.Rows = append(block.Rows, []string{"!", warning})
		}
		blocks = append(blocks, block)
	}
	slices.SortStableFunc(blocks, func(a, b Block) int { return text.Compare(a.Port, b.Port) })
	p.Blocks(blocks)
}
