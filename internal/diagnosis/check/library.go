package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/diagnosis/env"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

// takenBy lists the RoCE ports under check that the library would use.
func (m *machine) takenBy(config *env.Config) []*port {
	return slices.DeleteFunc(slices.Clone(m.ports), func(p *port) bool { return !p.isRoCE() || !config.Takes(p.RDMA) })
}

func (m *machine) members(config *env.Config) (members []plan.Member) {
	for _, p := range m.takenBy(config) {
		members = append(members, plan.Member{Port: p.Port, Group: p.group})
	}
	return members
}

func libraryFile(m *machine) (verdicts []verdict) {
	for _, config := range m.libraries() {
		if config.Err != nil {
			verdicts = append(verdicts, unread(config.Path, config.Err))
		}
		for _, entry := range config.Entries {
			if entry.Flaw != "" {
				verdicts = append(verdicts, warn("%s will not read %s as it is meant: %s", config.Name, entry.Name, entry.Flaw).
					at(entry.Source).fix("%s", config.Set(entry.Name, entry.Value)))
			}
		}
		verdicts = append(verdicts, pass())
	}
	return verdicts
}

func libraryDevices(m *machine) (verdicts []verdict) {
	for _, config := range m.libraries() {
		if entry, given := config.Get(config.Devices); given && m.usesRDMA() {
			verdicts = append(verdicts, judgeDevices(m, config).at(entry.Source))
		}
	}
	return verdicts
}

func judgeDevices(m *machine, config *env.Config) verdict {
	var ours, all []*host.Device
	var strangers []string
	for _, p := range m.ports {
		if p.isRoCE() {
			all = append(all, p.RDMA)
		}
	}
	unknown, overreached := config.Misnamed(m.Host)
	onlyInfiniBand := true
	for _, device := range m.Devices {
		switch {
		case !config.Takes(device):
		case slices.Contains(all, device):
			if !slices.Contains(overreached, device.Device) {
				ours = append(ours, device)
			}
		case device.Active: // libraries pass over the others
			strangers = append(strangers, device.Device)
			onlyInfiniBand = onlyInfiniBand && device.Protocol == rdma.InfiniBand
		}
	}
	meant := ours
	if ours == nil {
		meant = all
	}
	fix := config.Set(config.Devices, config.List(meant))
	switch {
	case ours == nil && strangers == nil && !config.AllowsTCP():
		return fail("%s takes no device that this host has", config.Devices).fix("%s", fix)
	case ours == nil && onlyInfiniBand:
		return notApplicable() // the library has another fabric
	case strangers != nil && m.policy != nil && ours != nil:
		return fail("%s also takes %s, outside the policy", config.Devices, text.Fold(strangers)).fix("%s", fix)
	case strangers != nil && (m.policy != nil || ours != nil):
		return warn("%s takes %s, which the other checks do not count among the RoCE ports", config.Devices, text.Fold(strangers)).fix("%s", fix)
	case overreached != nil:
		return warn("%s matches by prefix, so it also takes %s", config.Devices, text.Fold(overreached)).fix("%s", fix)
	case unknown != nil:
		return warn("%s names %s, which this host lacks", config.Devices, text.Fold(unknown)).fix("%s", fix)
	}
	return pass()
}

// libraryClass holds the file against each group that its device list takes.
// Without a list, job scripts choose the devices, so one group that agrees is enough.
func libraryClass(m *machine) (verdicts []verdict) {
	if m.policy == nil {
		return nil
	}
	for _, config := range m.libraries() {
		_, listed := config.Get(config.Devices)
		var found []verdict
		for _, ports := range text.GroupBy(m.takenBy(config), func(p *port) *policy.Group { return p.group }) {
			p := ports[0]
			ofGroup := []verdict{trafficClass(p, config), serviceLevel(p.group, config), roceVersion(p.group, config)}
			if !listed && !slices.ContainsFunc(ofGroup, verdict.isProblem) {
				found = ofGroup
				break
			}
			found = append(found, ofGroup...)
		}
		verdicts = append(verdicts, found...)
	}
	return verdicts
}

func trafficClass(p *port, config *env.Config) verdict {
	g := p.group
	if g.RoCE.Version != rdma.V2 || g.Trust != policy.TrustDSCP {
		return notApplicable()
	}
	fix := config.Set(config.Class, strconv.Itoa(int(g.RoCE.ToS)))
	entry, class, given := config.Number(config.Class)
	if !given || class < 0 {
		if forced, _ := p.RDMA.Override(); forced.Set || config.MarksByDefault || g.RoCE.DSCP == 0 {
			return pass()
		}
		return warn("%s is not set, so %s sends with DSCP 0 unless each job sets it", config.Class, config.Name).at(config.Path).fix("%s", fix)
	}
	dscp := rdma.ToS(class).DSCP()
	if priority, named := g.DSCP[dscp]; class <= 255 && named && priority == g.RoCE.Priority {
		return pass()
	}
	hint := ""
	if class == int(g.RoCE.DSCP) {
		hint = ": it takes the whole ToS byte, not the DSCP"
	}
	return fail("%s=%d gives DSCP %d, but group %s uses DSCP %d%s", config.Class, class, dscp, g.Name, g.RoCE.DSCP, hint).
		values(int(g.RoCE.ToS), class).at(entry.Source).fix("%s", fix)
}

// serviceLevel becomes the VLAN's PCP, which decides only under PCP trust.
func serviceLevel(g *policy.Group, config *env.Config) verdict {
	entry, level, given := config.Number(config.ServiceLevel)
	if g.Trust != policy.TrustPCP || level == int(g.RoCE.Priority) {
		return pass()
	}
	v := warn("%s is not set, so %s sends on priority 0 unless each job sets it", config.ServiceLevel, config.Name).at(config.Path)
	if given {
		v = fail("%s=%d, but group %s uses priority %d", config.ServiceLevel, level, g.Name, g.RoCE.Priority).values(g.RoCE.Priority, level).at(entry.Source)
	}
	return v.fix("%s", config.Set(config.ServiceLevel, fmt.Sprint(g.RoCE.Priority)))
}

func roceVersion(g *policy.Group, config *env.Config) verdict {
	want := int(g.RoCE.Version)
	if entry, version, given := config.Number(config.Version); given && version != want {
		return fail("%s=%d, but group %s uses %s", config.Version, version, g.Name, g.RoCE.Version).
			values(want, version).at(entry.Source).fix("%s", config.Set(config.Version, strconv.Itoa(want)))
	}
	return pass()
}
