package audit

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
)

// Print writes each file's paths and problems. Among several files, ports that agree get one line.
func Print(p *report.Printer, results []Result) {
	for _, result := range results {
		for _, b := range result.Batches {
			title := result.Switch + " " + b.Ports + "  (" + result.File + ", group " + b.Group + ")"
			if b.Passes && len(results) > 1 {
				p.Line("ok  %s", title)
				continue
			}
			p.Heading(title)
			p.Table("  ", b.Table)
			p.Line("")
		}
		p.Problems(result.Findings)
		for _, f := range result.Findings {
			if f.ID == fabric.IDPort && f.Status == finding.Pass {
				p.Line("%s", f.Message)
			}
		}
	}
	p.Tally(Findings(results))
}

// Findings lists the findings of all files. The list is empty, not nil, if there are none.
func Findings(results []Result) []finding.Finding {
	findings := []finding.Finding{}
	for _, result := range results {
		findings = append(findings, result.Findings...)
	}
	return findings
}
