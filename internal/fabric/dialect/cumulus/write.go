package cumulus

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// A writer makes the commands for a set of ports.
type writer struct {
	*iface.Script
	ports   string // the ports' names, joined by commas
	links   string // the same with each bond in place of its member, since the bond holds the MTU and the VLANs
	mending bool   // the ports were read from a file, which may hold what is in the way
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	var links []string
	for _, p := range ports {
		links = append(links, cmp.Or(shellSafe(p.Channel), p.Name))
	}
	w := writer{
		Script:  iface.NewScript(wanted, steps, "", "#"),
		ports:   strings.Join(fabric.Names(ports), ","),
		links:   strings.Join(links, ","),
		mending: steps != fabric.StepsPort,
	}
	// The preset changes every default, so all the rest is written over it.
	if !w.mending || w.needsLosslessPool(ports[0]) {
		steps |= fabric.StepsQoS
		w.preset()
	}
	writers := [numProfileKinds]func(){w.mapping, w.pfc, w.queueMapping, w.congestion, w.scheduler, w.linkPause}
	for kind, writeProfile := range writers {
		if steps.Has(profileKinds[kind].steps) {
			writeProfile()
		}
	}
	if steps.Has(fabric.StepMTU) && w.MTU != 0 {
		w.Add("nv set interface %s link mtu %d", w.links, w.MTU)
	}
	if w.Tags() {
		w.vlan(ports[0])
	}
	w.Add("nv config apply")
	return w.Lines, nil
}

// needsLosslessPool reports whether PFC is being mended on a port that may lack the pool which the preset brings.
func (w *writer) needsLosslessPool(p *fabric.Port) bool {
	return w.Steps.Has(fabric.StepPFC) && w.PFC != 0 && (p.PFC.Value == 0 || p.Caveats != nil)
}

func (w *writer) preset() {
	if w.PFC != 0 {
		w.Add("nv set qos roce mode lossless")
	} else {
		w.Add("nv set qos roce mode lossy")
	}
}

// shellSafe gives a bond's name, which the file chose, unless a shell would act on it.
func shellSafe(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-"+digits) != "" {
		return ""
	}
	return name
}

// A setter writes one statement of a profile.
type setter func(format string, args ...any)

// profile writes a profile afresh from the statements of body, and binds the ports to it.
func (w *writer) profile(kind profileKind, body func(set setter)) {
	keyword := profileKinds[kind].keyword
	if w.mending {
		w.Add("nv unset qos %s %s", keyword, w.Name)
	}
	body(func(format string, args ...any) { w.Add("nv set qos "+keyword+" "+w.Name+" "+format, args...) })
	w.Add("nv set interface %s qos %s profile %s", w.ports, keyword, w.Name)
}

func (w *writer) mapping() {
	w.profile(mappingProfile, func(set setter) {
		if w.Trust != fabric.TrustDSCP {
			set("trust l2")
			return
		}
		set("trust l3")
		for p, dscps := range w.DSCPLists() {
			if dscps != "" {
				set("dscp %s switch-priority %d", dscps, p)
			}
		}
	})
}

func (w *writer) pfc() {
	if w.PFC == 0 && !w.mending {
		return
	}
	w.profile(pfcProfile, func(set setter) {
		state := "disable"
		if w.PFC != 0 {
			state = "enable"
			set("switch-priority %s", w.PFC)
		}
		set("tx %s", state)
		set("rx %s", state)
	})
}

// queueMapping amends the global profile, since NVUE has no other of this kind.
func (w *writer) queueMapping() {
	for _, q := range w.Queues {
		w.Add("nv set qos egress-queue-mapping %s switch-priority %s traffic-class %d",
			globalProfile, q.Priorities, q.Queue)
	}
}

func (w *writer) congestion() {
	for _, q := range w.Queues {
		if q.ECN {
			w.profile(congestionProfile, func(set setter) {
				set("traffic-class %d min-threshold %d", q.Queue, int64(w.Thresholds.Min))
				set("traffic-class %d max-threshold %d", q.Queue, int64(w.Thresholds.Max))
				set("traffic-class %d probability %d", q.Queue, w.Thresholds.Probability)
				set("traffic-class %d ecn enable", q.Queue)
			})
		}
	}
}

func (w *writer) scheduler() {
	w.profile(schedulerProfile, func(set setter) {
		for _, q := range w.Queues {
			if q.Share.Strict {
				set("traffic-class %d mode strict", q.Queue)
			} else {
				set("traffic-class %d mode dwrr", q.Queue)
				set("traffic-class %d bw-percent %d", q.Queue, q.Share.Weight)
			}
		}
	})
}

func (w *writer) linkPause() {
	switch {
	case w.Pause == policy.PauseOn:
		w.profile(pauseProfile, func(set setter) {
			set("tx enable")
			set("rx enable")
		})
	case w.Pause == policy.PauseOff && w.mending:
		w.Add("nv unset interface %s qos link-pause", w.ports)
	}
}

func (w *writer) vlan(p *fabric.Port) {
	if p.Mode.Known() && p.Mode.Value == fabric.Routed {
		w.Add("nv set interface %s.%d type sub", w.links, w.VLAN)
		return
	}
	w.Add("nv set bridge domain br_default vlan %d", w.VLAN)
	if p.Mode.Known() && p.Mode.Value == fabric.Access {
		w.Add("nv unset interface %s bridge domain br_default access", w.links)
	}
	// A trunk with no list of its own carries the bridge's; giving it one would cut off the rest.
	if p.Mode.Value == fabric.Trunk && p.Tagged.Known() && len(p.Tagged.Value.List()) > 0 {
		carried := text.Ranges(p.Tagged.Value.List())
		w.Add("nv set interface %s bridge domain br_default vlan %s,%d", w.links, carried, w.VLAN)
	} else {
		w.Add("nv set interface %s bridge domain br_default vlan %d", w.links, w.VLAN)
	}
}
