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

func portFinding(sw *fabric.Switch, status finding.Status, format string, args ...any) finding.Finding {
	return finding.Finding{ID: fabric.IDPort, Status: status, Source: sw.File, Message: fmt.Sprintf(format, args...)}
}

func (a *Audit) named(sw *fabric.Switch) (ports []*fabric.Port, missing []finding.Finding) {
	for _, name := range a.Ports {
		port := sw.Find(name)
		if host, rest, qualified := strings.Cut(name, ":"); port == nil && qualified && (sw.HasHostname(host) || sw.HasFileName(host)) {
			port = sw.Find(rest)
		}
		if port == nil {
			f := portFinding(sw, finding.Fail, "%v", sw.NoSuchPort(name))
			f.Port = name
			missing = append(missing, f)
		} else if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports, missing
}

// cabled finds the ports that the policy's switch.ports puts on this switch.
func (a *Audit) cabled(sw *fabric.Switch) (hosts map[*fabric.Port]string, missing []finding.Finding) {
	hosts = map[*fabric.Port]string{}
	for _, host := range slices.Sorted(maps.Keys(a.Policy.Switch.Ports)) {
		cable := a.Policy.Switch.Ports[host]
		if cable.Switch != "" && !sw.HasHostname(cable.Switch) && !sw.HasFileName(cable.Switch) {
			continue
		}
		if port := sw.Find(cable.Port); port != nil {
			hosts[port] = host
		} else if cable.Switch != "" {
			f := portFinding(sw, finding.Fail, "%v", sw.NoSuchPort(cable.Port))
			f.Port, f.Source = cable.Port, cable.Source
			missing = append(missing, f)
		}
	}
	return hosts, missing
}

// chosen takes the ports that are most plainly meant for RoCE, and names those that it leaves out.
func (a *Audit) chosen(sw *fabric.Switch, hosts map[*fabric.Port]string) (chosen []batch, findings []finding.Finding) {
	ports := slices.Clip(sw.Listed())
	for port := range hosts {
		if !slices.Contains(ports, port) { // covered by a preset or a wildcard
			ports = append(ports, port)
		}
	}
	all, best := a.batches(sw, ports, hosts), fabric.RoleOther
	for i, b := range all {
		if hosts[b.ports[0]] != "" {
			all[i].role = fabric.RoleRoCE
		}
		best = max(best, all[i].role)
	}
	var left [fabric.RoleRoCE][]string
	judged, doubtful := 0, false
	for _, b := range all {
		// An unused port can do no harm, but one that agrees is worth saying so of.
		if b.role == best || b.role == fabric.RoleUnused && b.path.Count(finding.Pass) == len(b.path.Hops) {
			chosen, judged = append(chosen, b), judged+len(b.ports)
		} else {
			left[b.role] = append(left[b.role], fabric.Names(b.ports)...)
			doubtful = doubtful || b.role == fabric.RoleUnused && b.path.Count(finding.Fail) > 0
		}
	}
	f := portFinding(sw, finding.Pass, "%s: %s checked", sw.Name(), text.Count(judged, "port"))
	lead := "; left out "
	for role, why := range [...]string{
		fabric.RoleDown: "shut down", fabric.RoleOther: "no RoCE settings", fabric.RoleUnused: "no settings of their own", fabric.RoleOffVLAN: "not in the VLAN",
	} {
		if left[role] != nil {
			f.Message += fmt.Sprintf("%s%s (%s)", lead, text.Fold(left[role]), why)
			lead = " and "
		}
	}
	if doubtful {
		f.Status, f.Fix = finding.Warn, "a port with no settings of its own would fail; if a host is on one, name it with --port"
	}
	if best == fabric.RoleOther {
		f = portFinding(sw, finding.Fail, "%s has no port that is up and set up for RoCE", sw.Name())
		f.Fix = "roce-host switch render prints what a port needs"
	}
	return chosen, []finding.Finding{f}
}
