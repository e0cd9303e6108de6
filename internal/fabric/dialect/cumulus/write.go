package cumulus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// A writer makes the commands for a set of ports.
type writer struct {
	*iface.Script
	ports   string       // the ports' names, joined by commas
	links   string       // the same with each bond in place of its member, since the bond holds the MTU and the VLANs
	mending bool         // the ports were read from a file, which may hold what is in the way
	first   *fabric.Port // the port that a fix is for
	notes   *notes       // on that port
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
		first:   ports[0],
		notes:   notesOn(ports[0]),
	}
	if steps.Has(fabric.StepPFC) && w.PFC != 0 {
		w.losslessPool()
	}
	writers := []func(){w.mapping, w.pfc, w.queueMapping, w.congestion, w.scheduler, w.linkPause}
	for kind, writeProfile := range writers {
		if steps.Has(profileKinds[kind].steps) {
			writeProfile()
		}
	}
	if steps.Has(fabric.StepWatchdog) && w.PFC != 0 {
		w.Add("nv set interface %s qos pfc-watchdog state enable", w.ports)
	}
	if steps.Has(fabric.StepMTU) && w.MTU != 0 {
		if err := w.mtu(); err != nil {
			return nil, err
		}
	}
	if w.Tags() {
		w.vlan(w.first)
	}
	if steps.Has(fabric.StepVXLAN) {
		w.Add("nv set nve vxlan encapsulation dscp action copy")
	}
	if w.Lines != nil {
		w.Add("nv config apply")
	}
	return w.Lines, nil
}

// losslessPool sets a buffer pool aside for PFC. The preset does so, but also changes the defaults of every port.
// So a fix turns it on only where it cannot tell what the switch has.
func (w *writer) losslessPool() {
	switch isKnown := w.first.Own != nil; {
	case w.notes.hasLosslessPool, !isKnown && w.first.PFC.Value != 0 && w.first.Caveats == nil:
	case isKnown && !w.notes.hasPreset:
		w.Add("nv set qos traffic-pool default-lossy memory-percent 50")
		w.Add("nv set qos traffic-pool default-lossless memory-percent 50")
	default:
		w.Comment("The next line applies to every port.")
		w.Add("nv set qos roce mode lossless")
	}
}

// shellSafe gives a name that the file chose, unless a shell would act on it.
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
	body(w.setterOf(kind, w.Name))
	w.Add("nv set interface %s qos %s profile %s", w.ports, keyword, w.Name)
}

func (w *writer) setterOf(kind profileKind, name string) setter {
	return func(format string, args ...any) {
		w.Add("nv set qos "+profileKinds[kind].keyword+" "+name+" "+format, args...)
	}
}

// amender gives the setter of the profile that the port has, or nil if that is not known or cannot be named.
func (w *writer) amender(kind profileKind) setter {
	if name := shellSafe(w.notes.profiles[kind]); name != "" {
		return w.setterOf(kind, name)
	}
	return nil
}

func (w *writer) mapping() {
	if set := w.amender(mappingProfile); set != nil {
		w.amendMapping(set, w.first)
		return
	}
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

// amendMapping changes only the entries that are in the way, since other traffic relies on the rest.
func (w *writer) amendMapping(set setter, p *fabric.Port) {
	if w.Trust != fabric.TrustDSCP {
		set("trust l2")
		for _, q := range w.Queues {
			if p.ClassOfPCP(dcb.Priority(q.Queue)).Value != fabric.Class(q.Queue) {
				set("pcp %d switch-priority %[1]d", q.Queue)
			}
		}
		return
	}
	switch p.Trust.Value {
	case fabric.TrustPCP:
		set("trust both")
	case fabric.TrustNone:
		set("trust l3")
	}
	unmarked := p.ClassOfDSCP(0).Value
	for _, e := range w.DSCP {
		if class := p.ClassOfDSCP(e.DSCP); !class.Known() || class.Value != fabric.Class(e.Priority) {
			set("dscp %d switch-priority %d", e.DSCP, e.Priority)
		}
	}
	// Unmarked traffic must leave a class that the policy gives to another DSCP.
	if unmarked != fabric.Class(w.PriorityOf(0)) && w.DSCPsOf(dcb.Priority(unmarked)) != nil {
		set("dscp 0 switch-priority %d", w.PriorityOf(0))
	}
}

// pfc adds priorities to the port's profile. To take one away, it gives the port a profile of its own.
func (w *writer) pfc() {
	present, mended := w.first.PFC.Value, iface.MendedPFC(w.Wanted, w.first)
	body := func(set setter) {
		state := "disable"
		if mended != 0 {
			state = "enable"
			set("switch-priority %s", mended)
		}
		if mended&present == 0 || present&^mended != 0 {
			set("tx %s", state)
			set("rx %s", state)
		}
	}
	if set := w.amender(pfcProfile); set != nil && present&^mended == 0 {
		body(set)
	} else {
		present = 0
		w.profile(pfcProfile, body)
	}
}

// queueMapping amends the global profile, since NVUE has no other of this kind.
// Other ports may rely on the priorities that the policy does not use, so those stay where they are.
func (w *writer) queueMapping() {
	for _, q := range w.Queues {
		if present := w.first.QueueOfClass(fabric.Class(q.Queue)); !present.Known() || present.Value != q.Queue {
			w.setterOf(queueProfile, globalProfile)("switch-priority %d traffic-class %[1]d", q.Queue)
		}
	}
}

func (w *writer) congestion() {
	body := func(set setter, isFresh bool) {
		for _, q := range w.Queues {
			if q.ECN {
				w.marking(set, iface.MendedQueue(q, w.Steps, w.first), isFresh)
			}
		}
	}
	if set := w.amender(congestionProfile); set != nil {
		body(set, false)
	} else if w.Marks() {
		w.profile(congestionProfile, func(set setter) { body(set, true) })
	}
}

// marking has a queue mark. It keeps the thresholds of one on which marking is only turned off.
func (w *writer) marking(set setter, q fabric.Queue, isFresh bool) {
	if isFresh || w.first.Queues[q].ECN.Value || !w.first.Queues[q].Thresholds.Known() {
		set("traffic-class %d min-threshold %d", q, int64(w.Thresholds.Min))
		set("traffic-class %d max-threshold %d", q, int64(w.Thresholds.Max))
		set("traffic-class %d probability %d", q, w.Thresholds.Probability)
	}
	set("traffic-class %d ecn enable", q)
}

// scheduler gives the wanted queues what the others leave of the link, since the shares may not exceed 100%.
func (w *writer) scheduler() {
	wanted := map[fabric.Queue]fabric.Share{}
	for _, q := range w.Queues {
		wanted[iface.MendedQueue(q, w.Steps, w.first)] = q.Share
	}
	if set := w.amender(schedulerProfile); set != nil {
		left := wholeLink
		for q, queue := range w.first.Queues[:dcb.NumClasses] {
			if _, isWanted := wanted[fabric.Queue(q)]; !isWanted {
				left -= int(queue.Share.Value.Weight)
			}
		}
		if left >= wholeLink/4 { // With less, the policy's ratio would be lost in rounding.
			setShares(set, scaled(wanted, left))
			return
		}
	}
	// A queue that the profile leaves out would be served only while the others are idle.
	shares := scaled(wanted, wholeLink-(dcb.NumClasses-len(wanted)))
	for q := range fabric.Queue(dcb.NumClasses) {
		shares[q] = cmp.Or(shares[q], fabric.Share{Weight: 1})
	}
	w.profile(schedulerProfile, func(set setter) { setShares(set, shares) })
}

const wholeLink = 100 // percent

// scaled shrinks percentages to add up to no more than total. Each keeps at least 1, since 0 stands for strict.
func scaled(shares map[fabric.Queue]fabric.Share, total int) map[fabric.Queue]fabric.Share {
	shrunk := map[fabric.Queue]fabric.Share{}
	for q, share := range shares {
		if !share.Strict {
			share.Weight = uint16(1 + int(share.Weight)*(total-len(shares))/wholeLink)
		}
		shrunk[q] = share
	}
	return shrunk
}

// setShares writes the queues that have the same share together.
func setShares(set setter, shares map[fabric.Queue]fabric.Share) {
	shareOf := func(q fabric.Queue) fabric.Share { return shares[q] }
	for _, queues := range text.GroupBy(slices.Sorted(maps.Keys(shares)), shareOf) {
		classes := text.Ranges(queues)
		if share := shareOf(queues[0]); share.Strict {
			set("traffic-class %s mode strict", classes)
		} else {
			set("traffic-class %s mode dwrr", classes)
			set("traffic-class %s bw-percent %d", classes, share.Weight)
		}
	}
}

func (w *writer) linkPause() {
	switch {
	case w.Pause == policy.PauseOn:
		w.profile(pauseProfile, func(set setter) {
			set("tx enable")
			set("rx enable")
		})
	case w.Pause == policy.PauseOff && w.notes.profiles[pauseProfile] == globalProfile && w.first.Pause.Value:
		w.profile(pauseProfile, func(set setter) {
			set("tx disable")
			set("rx disable")
		})
	case w.Pause == policy.PauseOff && w.mending:
		w.Add("nv unset interface %s qos link-pause", w.ports)
	}
}

// mtu lowers nothing: rendering writes the default, which is also the most that a port takes.
func (w *writer) mtu() error {
	switch {
	case w.MTU > defaultMTU:
		return fmt.Errorf("an MTU of %d is above the switch's limit of %d", w.MTU, defaultMTU)
	case !w.mending:
		w.Add("nv set interface %s link mtu %d", w.links, defaultMTU)
	case w.first.MTU.Value.IP < w.MTU:
		w.Add("nv set interface %s link mtu %d", w.links, w.MTU)
	}
	for _, sub := range w.notes.subinterfaces {
		mtu := sub.At("link", "mtu")
		if mtu != nil && mtu.Int() < w.MTU && strings.HasSuffix(sub.Name, fmt.Sprint(".", w.VLAN)) {
			w.Add("nv set interface %s.%d link mtu %d", w.links, w.VLAN, w.MTU)
		}
	}
	return nil
}

// vlan adds the VLAN. A trunk with no list of its own carries the bridge's, and giving it one would cut off the rest.
func (w *writer) vlan(p *fabric.Port) {
	if p.Mode.Known() && p.Mode.Value == fabric.Routed || w.notes.subinterfaces != nil && w.notes.bridge == "" {
		w.Add("nv set interface %s.%d type sub", w.links, w.VLAN)
		return
	}
	bridge := "bridge domain " + cmp.Or(shellSafe(w.notes.bridge), "br_default")
	link := "interface " + w.links + " " + bridge
	w.Add("nv set %s vlan %d", bridge, w.VLAN)
	switch {
	case p.Mode.Known() && p.Mode.Value == fabric.Access:
		w.Add("nv unset %s access", link)
		if p.Untagged != 0 && p.Untagged != w.VLAN {
			w.Add("nv set %s untagged %d", link, p.Untagged)
			w.Add("nv set %s vlan %d", link, p.Untagged)
		}
		w.Add("nv set %s vlan %d", link, w.VLAN)
	case w.notes.hasVLANList:
		w.Add("nv set %s vlan %d", link, w.VLAN)
	case w.notes.bridge == "":
		w.Add("nv set %s", link)
		w.Comment(fmt.Sprintf("A port with a VLAN list of its own also needs: nv set %s vlan %d", link, w.VLAN))
	}
	if p.Untagged == w.VLAN && p.Mode.Value == fabric.Trunk {
		w.Add("nv set %s untagged none", link)
	}
}
