// Package audit is "switch check": a policy against switch files, with no host at hand.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// An Audit is what to check in each file.
type Audit struct {
	Policy *policy.Policy
	Wanted []*fabric.Wanted // Wanted has the switch's side of each group. A port must agree with one.
	Ports  []string         // Ports are each "PORT" or "SWITCH:PORT". With none, those that carry RoCE are checked.
	// EachPort gives every port its own failures and warnings, with its own lines.
	// Otherwise the first of some alike ports speaks for all.
	EachPort bool
}

// A Result is the verdict on one file.
type Result struct {
	Switch, File string
	Batches      []Batch
	Findings     []finding.Finding
	Unjudged     []string // Unjudged names the ports of which neither classification nor PFC could be judged.
}

// A Batch is some alike ports, and the path through the first of them.
type Batch struct {
	Ports, Group string
	Passes       bool // Passes says that every hop passes or is waived.
	Table        [][]string
}

// Wanted gives the switch's side of the named group, or of each that has one.
func Wanted(p *policy.Policy, group string, speed fabric.Speed) ([]*fabric.Wanted, error) {
	var wanted []*fabric.Wanted
	var names []string
	for _, g := range p.Groups {
		if fabric.HasSwitchSide(g) {
			names = append(names, g.Name)
			if group == "" || g.Name == group {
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

// Check judges one switch. It is safe for concurrent use.
func (a *Audit) Check(sw *fabric.Switch) Result {
	result := Result{Switch: sw.Name(), File: sw.File}
	hosts, findings := a.cabled(sw)
	var sets []portSet
	if len(a.Ports) > 0 {
		var ports []*fabric.Port
		ports, findings = a.named(sw)
		sets = a.judge(sw, ports, hosts)
	} else {
		var ofChoice []finding.Finding
		sets, ofChoice = a.choose(sw, hosts)
		findings = append(findings, ofChoice...)
	}
	result.Findings = a.Policy.Waive(append(findings, sw.Findings()...))
	for _, set := range sets {
		a.add(&result, set)
	}
	return result
}

// judge follows one path for each set of ports that are alike, also in their waivers and their host ports.
func (a *Audit) judge(sw *fabric.Switch, ports []*fabric.Port, hosts hostPorts) []portSet {
	wantedVLANs := func(vlans *fabric.VLANSet) (key string) {
		for _, w := range a.Wanted {
			key += text.OnOff(vlans.Has(w.VLAN))
		}
		return key
	}
	hostAndWaivers := func(port *fabric.Port) string {
		key := hosts[port]
		for _, waiver := range a.Policy.Waivers {
			key += text.OnOff(policy.Globs{waiver.Port}.Match(port.Name))
		}
		return key
	}
	var judged []portSet
	for _, alike := range fabric.Alike(ports, wantedVLANs) {
		for _, same := range text.GroupBy(alike, hostAndWaivers) {
			path := a.bestPath(sw, same[0], hosts[same[0]])
			judged = append(judged, portSet{ports: same, path: path, role: path.Role(), hosts: hosts})
		}
	}
	// Ports that differ only in what the policy does not care about are reported together.
	outcome := func(set portSet) string { return hostAndWaivers(set.ports[0]) + set.verdicts() }
	return text.Map(text.GroupBy(judged, outcome), merge)
}

// merge returns the first set with the ports of all.
func merge(sets []portSet) portSet {
	for _, other := range sets[1:] {
		sets[0].ports = append(sets[0].ports, other.ports...)
	}
	return sets[0]
}

// verdicts returns a text that is equal for two sets if a report would say the same of them.
func (s portSet) verdicts() string {
	parts := []string{s.path.Wanted.Group.Name, strconv.Itoa(int(s.role))}
	for _, hop := range s.path.Hops {
		parts = append(parts, string(hop.Status), hop.Switch, hop.Got, hop.Clause)
	}
	return strings.Join(parts, "\n")
}

func (s portSet) passes() bool { return s.path.Count(finding.Pass) == len(s.path.Hops) }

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
		return cmp.Or(
			x.Count(finding.Fail)-y.Count(finding.Fail),
			x.Count(finding.Warn, finding.Unknown)-y.Count(finding.Warn, finding.Unknown),
		)
	})
}

// findings gives the findings of a path. A waiver may name the switch's port, or the host port that is cabled to it.
func (a *Audit) findings(path *fabric.Path, host string) []finding.Finding {
	findings := a.Policy.Waive(path.Findings(cmp.Or(host, path.Port.Name)))
	if host != "" {
		for i := range findings {
			findings[i].Port = path.Port.Name
		}
		findings = a.Policy.Waive(findings)
	}
	return fabric.ShareFixes(findings)
}

// add gives the result the findings and the table of a set of ports.
func (a *Audit) add(result *Result, set portSet) {
	ofFirst := a.findings(set.path, set.hosts[set.path.Port])
	names := text.Fold(fabric.Names(set.ports))
	switch {
	case !a.EachPort:
		for _, f := range ofFirst {
			f.Port = names
			if f.Fix != "" && len(set.ports) > 1 {
				f.Message += " (likewise " + text.Count(len(set.ports)-1, "more port") + ")"
			}
			result.Findings = append(result.Findings, f)
		}
	case len(a.Ports) > 0:
		for _, port := range set.ports {
			path := fabric.Follow(set.path.Switch, port, set.path.Wanted)
			result.Findings = append(result.Findings, a.findings(path, set.hosts[port])...)
		}
	default:
		for _, f := range ofFirst {
			if f.Status == finding.Pass {
				f.Port = names
			}
			result.Findings = append(result.Findings, f)
		}
		result.Findings = append(result.Findings, a.othersProblems(set)...)
	}
	for i, f := range ofFirst {
		set.path.Hops[i].Status = f.Status // The table shows a waived hop as waived.
	}
	if set.path.Unjudged() {
		result.Unjudged = append(result.Unjudged, fabric.Names(set.ports)...)
	}
	result.Batches = append(result.Batches, Batch{
		Ports:  names,
		Group:  set.path.Wanted.Group.Name,
		Passes: !finding.Any(ofFirst, finding.Fail, finding.Warn, finding.Unknown),
		Table:  set.path.Table(),
	})
}

// othersProblems gives the ports after a set's first their findings that do not pass. Their fixes only refer to the
// first port's, since the commands would otherwise be most of a large report.
func (a *Audit) othersProblems(set portSet) (findings []finding.Finding) {
	if set.passes() {
		return nil
	}
	fix := "on " + set.path.Switch.Name() + ": as for " + set.path.Port.Name
	for _, port := range set.ports[1:] {
		path := set.path.ProblemsOf(port)
		for i := range path.Hops {
			path.Hops[i].FixSteps = 0
		}
		for _, f := range a.findings(path, set.hosts[port]) {
			if f.Status == finding.Fail || f.Status == finding.Warn {
				f.Fix = fix
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// hostPorts has the name of the host port that switch.ports cables to each switch port.
type hostPorts map[*fabric.Port]string

// A portSet is some alike ports that are being judged, and the path through the first of them.
type portSet struct {
	ports []*fabric.Port
	path  *fabric.Path
	role  fabric.Role
	hosts hostPorts
}
