package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/text"
)

// This file turns verdicts into findings, with their fixes.

// Findings gives each hop as a finding on port, which names the host's port or the switch's own.
func (p *Path) Findings(port string) []finding.Finding {
	return text.Map(p.Hops, func(hop Hop) finding.Finding { return p.Finding(hop, port) })
}

// Finding gives one hop as a finding on port.
func (p *Path) Finding(hop Hop, port string) finding.Finding {
	f := finding.Finding{
		ID: hop.ID, Port: port, Status: hop.Status, Want: hop.Want, Got: hop.Got,
		Source:  p.Switch.Source(cmp.Or(hop.Line, p.Port.Line)),
		Message: p.Switch.Name() + " " + p.Port.Name + " " + hop.Clause,
	}
	if hop.Status == finding.Fail || hop.Status == finding.Warn {
		if fix := cmp.Or(hop.Advice, p.fix(hop.FixSteps)); fix != "" {
			f.Fix = "on " + p.Switch.Name() + ": " + fix
		}
	}
	return f
}

// FixLines gives the dialect's lines that set steps as wanted, if it has any.
func (p *Path) FixLines(steps Step) []string {
	dialect := p.Switch.Dialect
	if dialect.Write == nil || steps == 0 {
		return nil
	}
	wanted := *p.Wanted
	if p.Port.Speed != 0 {
		wanted.Speed, wanted.Thresholds = p.Port.Speed, usualAdvice(p.Port.Speed).Thresholds
	}
	if steps.Has(StepVXLAN) {
		wanted.VTEP = p.Switch.VTEP.Name
	}
	// These names come from a file and go into commands, where they must stay names.
	_, isPort := dialect.PortName(p.Port.Name)
	if !isPort || !text.IsPlain(p.Port.Name+p.Port.Channel+wanted.VTEP, "-_./: ") {
		return nil
	}
	lines, err := dialect.Write(&wanted, steps, []*Port{p.Port})
	if err != nil {
		return nil // The switch cannot do it, so there are no commands to give.
	}
	if slices.ContainsFunc(lines, holdsSecondCommand) {
		return nil
	}
	return lines
}

// holdsSecondCommand reports whether a line has what no dialect writes, but a name from the file can bring in:
// a character at which a switch or a shell starts another command, or which a terminal acts on.
func holdsSecondCommand(line string) bool {
	isControl := func(c rune) bool { return c != '\n' && unicode.IsControl(c) }
	return isCommand(line) && (strings.ContainsAny(line, ";`&?") || strings.Contains(line, "$(")) ||
		strings.ContainsFunc(line, isControl)
}

// isCommand tells a command from a comment, a separator or a blank line.
func isCommand(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '!' && line[0] != '#'
}

// fix gives the commands that set steps as one line, without comments.
func (p *Path) fix(steps Step) string {
	lines := p.FixLines(steps)
	if lines != nil && p.Switch.Dialect.Join != nil {
		return p.Switch.Dialect.Join(lines)
	}
	isNoCommand := func(line string) bool { return !isCommand(line) }
	return strings.Join(slices.DeleteFunc(text.Map(lines, strings.TrimSpace), isNoCommand), "; ")
}

// Table gives the path as rows, host beside switch, under a row of titles.
func (p *Path) Table() [][]string {
	return append([][]string{{"", "", "host", "switch", "line"}}, text.Map(p.Hops, Hop.row)...)
}

func (h Hop) row() []string {
	status := strings.ToUpper(string(h.Status))
	if h.Status == finding.Pass {
		status = "ok"
	}
	var where string
	if h.Line != 0 {
		where = fmt.Sprint(h.Line)
	}
	if h.Basis == Assumed {
		where = strings.TrimSpace(where + " (default)")
	}
	return []string{status, strings.TrimPrefix(string(h.ID), "switch."), h.Host, h.Switch, where}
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

// ShareFixes leaves commands that mend several of a port's findings with only the first of them, and has the others
// refer to it. On Junos, for one, a fix replaces all class of service. Call it after waivers have been applied.
func ShareFixes(findings []finding.Finding) []finding.Finding {
	for i, f := range slices.Backward(findings) {
		same := func(other finding.Finding) bool { return other.Status != finding.Waived && other.Fix == f.Fix }
		if first := slices.IndexFunc(findings[:i], same); f.Fix != "" && first >= 0 {
			findings[i].Fix = "the fix of " + string(findings[first].ID) + " mends this too"
		}
	}
	return findings
}
