package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/internal/finding"
)

// This file turns verdicts into findings, with their fixes.

// Findings gives each hop as a finding on port: the host's or the switch's own.
func (p *Path) Findings(port string) []finding.Finding {
	findings := make([]finding.Finding, len(p.Hops))
	for i, hop := range p.Hops {
		findings[i] = p.Finding(hop, port)
	}
	return findings
}

// Finding gives one hop as a finding on port.
func (p *Path) Finding(hop Hop, port string) finding.Finding {
	f := finding.Finding{
		ID: hop.ID, Port: port, Status: hop.Status, Want: hop.Want, Got: hop.Got,
		Source:  p.Switch.Source(cmp.Or(hop.Line, p.Port.Line)),
		Message: p.Switch.Name() + " " + p.Port.Name + " " + hop.Says,
	}
	if hop.Status == finding.Fail || hop.Status == finding.Warn {
		if fix := p.fix(hop.Mend); fix != "" {
			f.Fix = "on " + p.Switch.Name() + ": " + fix
		}
	}
	return f
}

// Mend gives the dialect's lines that set steps as wanted, if it has any.
func (p *Path) Mend(steps Step) []string {
	dialect := p.Switch.Dialect
	if dialect.Write == nil || steps == 0 {
		return nil
	}
	wanted := *p.Wanted
	if p.Port.Speed != 0 {
		wanted.Speed, wanted.Thresholds = p.Port.Speed, AdviseECN(p.Port.Speed, DefaultRTT, Latency).Thresholds
	}
	if steps.Has(StepVXLAN) {
		wanted.VTEP = p.Switch.VTEP.Name
	}
	if _, isPort := dialect.PortName(p.Port.Name); !isPort || !isPlain(p.Port.Name+p.Port.Channel+wanted.VTEP) {
		return nil
	}
	lines, err := dialect.Write(&wanted, steps, []*Port{p.Port})
	if err != nil {
		return nil // the switch cannot do it, so there are no commands to give
	}
	return lines
}

// isPlain reports whether names from a file can go into a command, and stay names.
func isPlain(names string) bool {
	return !strings.ContainsFunc(names, func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_./: ", c)
	})
}

func (p *Path) fix(steps Step) string {
	lines := p.Mend(steps)
	if lines != nil && p.Switch.Dialect.Join != nil {
		return p.Switch.Dialect.Join(lines)
	}
	var commands []string
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" && line[0] != '!' && line[0] != '#' {
			commands = append(commands, line)
		}
	}
	return strings.Join(commands, "; ")
}

// Table gives the path as rows, host beside switch, under a row of titles.
func (p *Path) Table() [][]string {
	rows := [][]string{{"", "", "host", "switch", "line"}}
	for _, hop := range p.Hops {
		status, where := strings.ToUpper(string(hop.Status)), ""
		if hop.Status == finding.Pass {
			status = "ok"
		}
		if hop.Line != 0 {
			where = fmt.Sprint(hop.Line)
		}
		if hop.Basis == Assumed {
			where = strings.TrimSpace(where + " (default)")
		}
		rows = append(rows, []string{status, strings.TrimPrefix(string(hop.ID), "switch."), hop.Host, hop.Switch, where})
	}
	return rows
}

// Findings reports the lines that were not understood, and the mistakes in the file.
func (s *Switch) Findings() (findings []finding.Finding) {
	for _, remark := range s.Remarks {
		f := finding.Finding{ID: IDConfig, Status: finding.Warn, Source: s.Source(remark.Line), Message: remark.Text}
		if remark.Unclear {
			f.Status = finding.Unknown
		}
		findings = append(findings, f)
	}
	if s.MoreRemarks > 0 {
		findings = append(findings, finding.Finding{
			ID: IDConfig, Status: finding.Unknown, Source: s.File, Message: "there are more such lines than are listed",
		})
	}
	return findings
}

// ShareFixes gives commands that mend several of a port's findings only with
// the first, once they are waived. On Junos one fix replaces all class of service.
func ShareFixes(findings []finding.Finding) []finding.Finding {
	for i, f := range slices.Backward(findings) {
		same := func(other finding.Finding) bool { return other.Status != finding.Waived && other.Fix == f.Fix }
		if first := slices.IndexFunc(findings[:i], same); f.Fix != "" && first >= 0 {
			findings[i].Fix = "the fix of " + string(findings[first].ID) + " mends this too"
		}
	}
	return findings
}
