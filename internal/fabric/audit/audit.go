// Package audit is "switch check": a policy against switch files, with no host at hand.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// An Audit is what to check in each file.
type Audit struct {
	Policy *policy.Policy
	Wanted []*fabric.Wanted // a port must agree with one
	Ports  []string         // "PORT" or "SWITCH:PORT"; none: those that carry RoCE
	// EachPort gives every port its own failures and warnings, with its own lines.
	// Otherwise the first of some alike ports speaks for all.
	EachPort bool
}

// A Result is the verdict on one file.
type Result struct {
	Switch, File string
	Batches      []Batch
	Findings     []finding.Finding
}

// A Batch is some alike ports, and the path through the first of them.
type Batch struct {
	Ports, Group string
	Sound        bool // every link passes
	Table        [][]string
}

// Wanted gives the switch's side of the named group, or of each that has one.
func Wanted(p *policy.Policy, group string, speed fabric.Speed) ([]*fabric.Wanted, error) {
	var wanted []*fabric.Wanted
	var names []string
	for _, g := range p.Groups {
		if fabric.HasSwitchSide(g) {
			if names = append(names, g.Name); group == "" || g.Name == group {
				wanted = append(wanted, fabric.Want(g, speed))
			}
		}
	}
	switch {
	case names == nil:
		return nil, fmt.Errorf("%s has no group of physical Ethernet ports", p.Path)
	case wanted == nil:
		return nil, fmt.Errorf("%s has no Ethernet group %q; it has %s", p.Path, group, strings.Join(names, ", "))
	}
	return wanted, nil
}

// A batch is alike ports being judged.
type batch struct {
	ports []*fabric.Port
	path  *fabric.Path
	role  fabric.Role
	hosts map[*fabric.Port]string // the host port that switch.ports puts there
}

// Check judges one switch. It is safe for concurrent use.
func (a *Audit) Check(sw *fabric.Switch) Result {
	result := Result{Switch: sw.Name(), File: sw.File}
	hosts, missing := a.cabled(sw)
	var batches []batch
	if len(a.Ports) > 0 {
		var ports []*fabric.Port
		ports, result.Findings = a.named(sw)
		batches = a.batches(sw, ports, hosts)
	} else {
		batches, result.Findings = a.chosen(sw, hosts)
		result.Findings = append(missing, result.Findings...)
	}
	result.Findings = a.Policy.Waive(append(result.Findings, sw.Findings()...))
	for _, b := range batches {
		a.add(&result, b)
	}
	return result
}

// batches gathers the ports that are alike, also in their waivers and in the group that must hold.
func (a *Audit) batches(sw *fabric.Switch, ports []*fabric.Port, hosts map[*fabric.Port]string) (batches []batch) {
	carried := func(vlans *fabric.VLANSet) (groups string) {
		for _, w := range a.Wanted {
			groups += text.OnOff(vlans.Has(w.VLAN))
		}
		return groups
	}
	apart := func(port *fabric.Port) string {
		key := hosts[port]
		for _, waiver := range a.Policy.Waivers {
			key += text.OnOff(policy.Globs{waiver.Port}.Match(port.Name))
		}
		return key
	}
	var judged []batch
	for _, alike := range fabric.Alike(ports, carried) {
		for _, same := range text.GroupBy(alike, apart) {
			path := a.bestPath(sw, same[0], hosts[same[0]])
			judged = append(judged, batch{same, path, path.Role(), hosts})
		}
	}
	// Ports that differ only in what the policy does not care about are reported together.
	for _, same := range text.GroupBy(judged, func(b batch) string { return apart(b.ports[0]) + b.verdicts() }) {
		for _, other := range same[1:] {
			same[0].ports = append(same[0].ports, other.ports...)
		}
		batches = append(batches, same[0])
	}
	return batches
}

func (b batch) verdicts() string {
	parts := []string{b.path.Wanted.Group.Name, string(rune(b.role))}
	for _, hop := range b.path.Hops {
		parts = append(parts, string(hop.Status), hop.Switch, hop.Got, hop.Says)
	}
	return strings.Join(parts, "\n")
}

// bestPath judges a port by the group of the host port that is cabled to it, or else by the group that fits best.
func (a *Audit) bestPath(sw *fabric.Switch, port *fabric.Port, host string) *fabric.Path {
	var paths []*fabric.Path
	for _, w := range a.Wanted {
		path := fabric.Follow(sw, port, w)
		if match := w.Group.Match; host != "" && match.Name.Match(host) && !match.Exclude.Match(host) {
			return path
		}
		paths = append(paths, path)
	}
	return slices.MinFunc(paths, func(x, y *fabric.Path) int {
		return cmp.Or(x.Count(finding.Fail)-y.Count(finding.Fail), x.Count(finding.Warn, finding.Unknown)-y.Count(finding.Warn, finding.Unknown))
	})
}

// findings waives by the switch's port, and by the host's that is cabled to it.
func (a *Audit) findings(path *fabric.Path, host string) []finding.Finding {
	findings := path.Findings(cmp.Or(host, path.Port.Name))
	if len(a.Policy.Waivers) > 0 {
		findings = a.Policy.Waive(findings)
	}
	if host != "" {
		for i := range findings {
			findings[i].Port = path.Port.Name
		}
		findings = a.Policy.Waive(findings)
	}
	return fabric.ShareFixes(findings)
}

func (a *Audit) add(result *Result, b batch) {
	first, all := a.findings(b.path, b.hosts[b.path.Port]), text.Fold(fabric.Names(b.ports))
	switch {
	case !a.EachPort:
		for _, f := range first {
			if f.Port = all; f.Fix != "" && len(b.ports) > 1 {
				f.Message += " (likewise " + text.Count(len(b.ports)-1, "more port") + ")"
			}
			result.Findings = append(result.Findings, f)
		}
	case len(a.Ports) > 0:
		for _, port := range b.ports {
			result.Findings = append(result.Findings, a.findings(fabric.Follow(b.path.Switch, port, b.path.Wanted), b.hosts[port])...)
		}
	default:
		for _, f := range first {
			if f.Status == finding.Pass {
				f.Port = all
			}
			result.Findings = append(result.Findings, f)
		}
		result.Findings = append(result.Findings, a.othersProblems(b)...)
	}
	for i, f := range first {
		b.path.Hops[i].Status = f.Status // as waived
	}
	sound := !finding.Any(first, finding.Fail, finding.Warn, finding.Unknown)
	result.Batches = append(result.Batches, Batch{all, b.path.Wanted.Group.Name, sound, b.path.Table()})
}

// othersProblems gives the rest of a batch their findings. Their fixes refer
// to the first port's, which would otherwise be most of a large report.
func (a *Audit) othersProblems(b batch) (findings []finding.Finding) {
	if b.path.Count(finding.Pass) == len(b.path.Hops) {
		return nil
	}
	fix := "on " + b.path.Switch.Name() + ": as for " + b.path.Port.Name
	for _, port := range b.ports[1:] {
		path := b.path.Problems(port)
		for i := range path.Hops {
			path.Hops[i].Mend = 0
		}
		for _, f := range a.findings(path, b.hosts[port]) {
			if f.Status == finding.Fail || f.Status == finding.Warn {
				f.Fix = fix
			}
			findings = append(findings, f)
		}
	}
	return findings
}
