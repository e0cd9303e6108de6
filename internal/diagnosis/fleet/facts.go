package fleet

import (
	"cmp"
	"fmt"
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

const (
	unknown = "unknown"
	none    = "none"
	passes  = string(finding.Pass)
)

// A profile is a report that any number of hosts gave.
type profile struct {
	report *report.Report
}

// A fact is a host's value for one What. Ports are not compared by name, which
// changes with the slot: a fact is the value that they share, or how many have each.
type fact struct {
	what  What
	value string
	parts []part // the commonest first
}

// A part is the ports that have one value.
type part struct {
	value string
	ports []string
}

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

// facts are worked out when needed, as a fleet in which no two hosts are alike would hold too many.
func (p *profile) facts() []fact {
	r := p.report
	facts := []fact{{what: whatPolicy, value: cmp.Or(r.PolicySHA256, none)}, {what: whatPorts, value: strconv.Itoa(len(r.Ports))}}
	if len(r.Ports) > 0 {
		for _, f := range portFacts() {
			facts = append(facts, f.across(r.Ports))
		}
	}
	ofPorts := len(facts)
	for _, same := range text.GroupBy(r.Findings, func(f finding.Finding) finding.ID { return f.ID }) {
		facts = append(facts, worstOf(same))
	}
	slices.SortFunc(facts[ofPorts:], func(a, b fact) int { return cmp.Compare(a.what, b.what) })
	return facts
}

func (f portFact) across(ports []report.PortFacts) fact {
	result := fact{what: f.what}
	for _, alike := range text.GroupBy(ports, f.of) {
		share := part{value: cmp.Or(f.of(alike[0]), unknown)}
		for _, port := range alike {
			share.ports = append(share.ports, port.Name)
		}
		result.parts = append(result.parts, share)
	}
	slices.SortFunc(result.parts, func(a, b part) int { return cmp.Or(len(b.ports)-len(a.ports), cmp.Compare(a.value, b.value)) })
	if result.value = result.parts[0].value; len(result.parts) > 1 {
		var counted []string
		for _, share := range result.parts {
			counted = append(counted, fmt.Sprintf("%s on %s", share.value, text.Count(len(share.ports), "port")))
		}
		result.value = strings.Join(counted, ", ")
	}
	return result
}

func severity(status string) int { return -slices.Index(finding.Statuses(), finding.Status(status)) }

func worstOf(findings []finding.Finding) fact {
	worst := slices.MaxFunc(findings, func(a, b finding.Finding) int { return severity(string(a.Status)) - severity(string(b.Status)) })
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
			values, ports = append(values, share.value), append(ports, share.ports...)
		}
	}
	slices.SortFunc(ports, text.Compare)
	return strings.Join(values, ", "), slices.Compact(ports)
}
