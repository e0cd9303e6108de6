package cumulus

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

type writer struct {
	*iface.Script
	ports, links string // a bond holds its members' MTU and VLANs
	mending      bool
}

func write(wanted *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	var names, links []string
	for _, p := range ports {
		names, links = append(names, p.Name), append(links, cmp.Or(shellSafe(p.Channel), p.Name))
	}
	w := writer{Script: iface.NewScript(wanted, steps, "", "#"), ports: strings.Join(names, ","), links: strings.Join(links, ","), mending: steps != fabric.StepsPort}
	// The preset brings the lossless buffer pool. It changes every default, so all the rest is written over it.
	if !w.mending || steps.Has(fabric.StepPFC) && w.PFC != 0 && (ports[0].PFC.Value == 0 || ports[0].Caveats != nil) {
		steps |= fabric.StepsQoS
		w.Add("nv set qos roce mode %s", map[bool]string{true: "lossless", false: "lossy"}[w.PFC != 0])
	}
	for kind, body := range [numKinds]func(){w.mapping, w.pfc, w.queueMapping, w.congestion, w.scheduler, w.linkPause} {
		if steps.Has(kinds[kind].steps) {
			body()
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

// shellSafe gives a bond's name, which the file chose, unless a shell would act on it.
func shellSafe(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-"+digits) != "" {
		return ""
	}
	return name
}

// profile writes one of a kind, afresh, and binds it.
func (w *writer) profile(kind int, body func(set func(string, ...any))) {
	word := kinds[kind].word
	if w.mending {
		w.Add("nv unset qos %s %s", word, w.Name)
	}
	body(func(format string, args ...any) { w.Add("nv set qos "+word+" "+w.Name+" "+format, args...) })
	w.Add("nv set interface %s qos %s profile %s", w.ports, word, w.Name)
}

func (w *writer) mapping() {
	w.profile(mapping, func(set func(string, ...any)) {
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
	w.profile(pfc, func(set func(string, ...any)) {
		state := "disable"
		if w.PFC != 0 {
			state = "enable"
			set("switch-priority %s", w.PFC)
		}
		set("tx %s", state)
		set("rx %s", state)
	})
}

// queueMapping is global: NVUE has no other profile of this kind.
func (w *writer) queueMapping() {
	for _, q := range w.Queues {
		w.Add("nv set qos egress-queue-mapping %s switch-priority %s traffic-class %d", global, q.Priorities, q.Queue)
	}
}

func (w *writer) congestion() {
	for _, q := range w.Queues {
		if q.ECN {
			w.profile(congestion, func(set func(string, ...any)) {
				set("traffic-class %d min-threshold %d", q.Queue, int64(w.Thresholds.Min))
				set("traffic-class %d max-threshold %d", q.Queue, int64(w.Thresholds.Max))
				set("traffic-class %d probability %d", q.Queue, w.Thresholds.Probability)
				set("traffic-class %d ecn enable", q.Queue)
			})
		}
	}
}

func (w *writer) scheduler() {
	w.profile(scheduler, func(set func(string, ...any)) {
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
		w.profile(linkPause, func(set func(string, ...any)) {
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
		w.Add("nv set interface %s bridge domain br_default vlan %s,%d", w.links, text.Ranges(p.Tagged.Value.List()), w.VLAN)
	} else {
		w.Add("nv set interface %s bridge domain br_default vlan %d", w.links, w.VLAN)
	}
}
