package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
)

// What names something that hosts are compared by: a field of the report, or "finding:" and an id.
type What string

const (
	whatPolicy    What = "policy_sha256"
	whatPorts     What = "ports"
	findingPrefix      = "finding:"
)

func (w What) isFinding() bool { return strings.HasPrefix(string(w), findingPrefix) }

// These values of facts have a meaning of their own.
const (
	unknown = "unknown"
	none    = "none"
	passes  = string(finding.Pass)
)

// A fact is a host's value for one What. Ports are not compared by name, which
// changes with the slot: a fact is the value that they share, or how many have each.
type fact struct {
	what  What
	value string
	parts []part // The commonest part is first. A fact about the whole host has none.
}

// A part is the ports that have one value.
type part struct {
	value string
	ports []string
}

// A portFact is something that each port has. Its function returns "" where the value is not known.
type portFact struct {
	what What
	of   func(report.PortFacts) string
}

func portFacts() []portFact {
	number := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	return []portFact{
		{"driver", func(p report.PortFacts) string { return p.Driver }},
		{"driver_version", func(p report.PortFacts) string { return p.DriverVersion }},
		{"firmware", func(p report.PortFacts) string { return p.Firmware }},
		{"board", func(p report.PortFacts) string { return p.Board }},
		{"speed_mbit", func(p report.PortFacts) string { return number(p.SpeedMbit) }},
		{"mtu", func(p report.PortFacts) string { return number(p.MTU) }},
		{"rdma_mtu", func(p report.PortFacts) string { return number(p.RDMAMTU) }},
		{"gid_index", func(p report.PortFacts) string {
			if p.GIDIndex == nil {
				return ""
			}
			return strconv.Itoa(*p.GIDIndex)
		}},
	}
}

// factsOf works out the facts of a report. They are not kept, since a fleet in which no two hosts are alike
// would hold too many.
func factsOf(r *report.Report) []fact {
	facts := []fact{
		{what: whatPolicy, value: cmp.Or(r.PolicySHA256, none)},
		{what: whatPorts, value: strconv.Itoa(len(r.Ports))},
	}
	if len(r.Ports) > 0 {
		for _, f := range portFacts() {
			facts = append(facts, f.across(r.Ports))
		}
	}
	byID := text.GroupBy(r.Findings, func(f finding.Finding) finding.ID { return f.ID })
	slices.SortFunc(byID, func(a, b []finding.Finding) int { return cmp.Compare(a[0].ID, b[0].ID) })
	return append(facts, collect(byID, worstOf)...)
}

// across returns the fact of a host that has these ports, of which there is at least one.
func (f portFact) across(ports []report.PortFacts) fact {
	parts := collect(text.GroupBy(ports, f.of), func(alike []report.PortFacts) part {
		names := collect(alike, func(port report.PortFacts) string { return port.Name })
		return part{value: cmp.Or(f.of(alike[0]), unknown), ports: names}
	})
	if len(parts) == 1 {
		return fact{f.what, parts[0].value, parts}
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(len(b.ports)-len(a.ports), cmp.Compare(a.value, b.value))
	})
	counted := collect(parts, func(p part) string { return p.value + " on " + text.Count(len(p.ports), "port") })
	return fact{f.what, strings.Join(counted, ", "), parts}
}

// severity is greater for a worse status.
func severity(status string) int { return -slices.Index(finding.Statuses(), finding.Status(status)) }

// worstOf returns the fact of a host's findings with one id: the worst status, and the ports that have it.
func worstOf(findings []finding.Finding) fact {
	worst := slices.MaxFunc(findings, func(a, b finding.Finding) int {
		return severity(string(a.Status)) - severity(string(b.Status))
	})
	share := part{value: string(worst.Status)}
	for _, f := range findings {
		if f.Status == worst.Status && f.Port != "" {
			share.ports = append(share.ports, f.Port)
		}
	}
	return fact{what: findingPrefix + What(worst.ID), value: share.value, parts: []part{share}}
}

// against says how f differs from the usual fact: by the ports that stand out, where some do.
func (f fact) against(usual fact) (got string, ports []string) {
	if len(f.parts) == 0 || len(usual.parts) > 1 {
		return f.value, nil
	}
	var values []string
	for _, share := range f.parts {
		if share.value != usual.value {
			values = append(values, share.value)
			ports = append(ports, share.ports...)
		}
	}
	slices.SortFunc(ports, text.Compare)
	return strings.Join(values, ", "), slices.Compact(ports)
}
