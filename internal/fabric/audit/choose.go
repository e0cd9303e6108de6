package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/text"
)

// This file chooses the ports to check.

// named finds the ports that the user has asked for.
func (a *Audit) named(sw *fabric.Switch) (ports []*fabric.Port, missing []finding.Finding) {
	for _, name := range a.Ports {
		port := sw.Find(name)
		if switchName, rest, hasColon := strings.Cut(name, ":"); port == nil && hasColon && isNamed(sw, switchName) {
			port = sw.Find(rest)
		}
		if port == nil {
			missing = append(missing, noSuchPort(sw, name, sw.File))
		} else if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports, missing
}

// cabled finds the ports that the policy's switch.ports puts on this switch.
func (a *Audit) cabled(sw *fabric.Switch) (hosts hostPorts, missing []finding.Finding) {
	hosts = hostPorts{}
	for _, host := range slices.Sorted(maps.Keys(a.Policy.Switch.Ports)) {
		cable := a.Policy.Switch.Ports[host]
		if cable.Switch != "" && !isNamed(sw, cable.Switch) {
			continue
		}
		if port := sw.Find(cable.Port); port != nil {
			hosts[port] = host
		} else if cable.Switch != "" {
			missing = append(missing, noSuchPort(sw, cable.Port, cable.Source))
		}
	}
	return hosts, missing
}

// noSuchPort is the failure for a name that the switch does not have.
func noSuchPort(sw *fabric.Switch, name, source string) finding.Finding {
	return finding.Finding{
		ID: fabric.IDPort, Port: name, Status: finding.Fail, Source: source, Message: sw.NoSuchPort(name).Error(),
	}
}

func isNamed(sw *fabric.Switch, name string) bool {
	return sw.HasHostname(name) || sw.HasFileName(name)
}

// choose takes the ports that are most plainly meant for RoCE. Its findings are about those that it leaves out.
func (a *Audit) choose(sw *fabric.Switch, hosts hostPorts) (chosen []portSet, findings []finding.Finding) {
	ports := slices.Clip(sw.Listed())
	byName := func(a, b *fabric.Port) int { return strings.Compare(a.Name, b.Name) }
	for _, port := range slices.SortedFunc(maps.Keys(hosts), byName) {
		if !slices.Contains(ports, port) { // The file covers it only by a preset or a wildcard.
			ports = append(ports, port)
		}
	}
	sets := a.judge(sw, ports, hosts)
	best := fabric.RoleOther
	for i, set := range sets {
		if hosts[set.ports[0]] != "" {
			sets[i].role = fabric.RoleRoCE
		}
		best = max(best, sets[i].role)
	}
	summary := finding.Finding{ID: fabric.IDPort, Status: finding.Pass, Source: sw.File}
	var leftOut [fabric.RoleRoCE][]string
	checked := 0
	for _, set := range sets {
		// An unused port can do no harm, but it is worth knowing that one agrees with the policy.
		if set.role == best || set.role == fabric.RoleUnused && set.passes() {
			chosen = append(chosen, set)
			checked += len(set.ports)
			continue
		}
		leftOut[set.role] = append(leftOut[set.role], fabric.Names(set.ports)...)
		if set.role == fabric.RoleUnused && set.path.Count(finding.Fail) > 0 {
			summary.Status = finding.Warn
			summary.Fix = "a port with no settings of its own would fail; if a host is on one, name it with --port"
		}
	}
	summary.Message = sw.Name() + ": " + text.Count(checked, "port") + " checked" + describeLeftOut(leftOut)
	if best == fabric.RoleOther {
		summary.Status = finding.Fail
		summary.Message = sw.Name() + " has no port that is up and set up for RoCE"
		summary.Fix = "roce-host switch render prints what a port needs"
	}
	return chosen, append(judgeOtherPorts(sw, sets), summary)
}

// describeLeftOut ends the summary with the ports that were not checked, and why. It returns "" if there are none.
func describeLeftOut(namesByRole [fabric.RoleRoCE][]string) (description string) {
	lead := "; left out "
	for role, why := range [...]string{
		fabric.RoleDown:    "shut down",
		fabric.RoleOther:   "no RoCE settings",
		fabric.RoleUnused:  "no settings of their own",
		fabric.RoleOffVLAN: "not in the VLAN",
	} {
		if namesByRole[role] != nil {
			description += fmt.Sprintf("%s%s (%s)", lead, text.Fold(namesByRole[role]), why)
			lead = " and "
		}
	}
	return description
}
