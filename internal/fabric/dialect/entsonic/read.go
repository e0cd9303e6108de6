package entsonic

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const numQueues = 8

type (
	bindings struct {
		maps            [numMapKinds]iface.Name
		scheduler       iface.Name
		wreds           [numQueues]iface.Name
		policy          iface.Name
		pfc, withoutPFC fabric.Fact[cli.Set]
		pfcLines        [dcb.NumPriorities]fabric.Line
		losslessGroups  fabric.Fact[cli.Set] // from "show buffer interface"
		configured      bool                 // the file has its interface block
		listed          bool                 // the file has its "show qos interface"
	}
	qosMap struct {
		iface.Object
		entries [dcb.NumDSCPs]fabric.Fact[uint8]
		whole   bool // it is from a configuration, and not a table whose rows may have been cut
	}
	scheduler struct {
		iface.Object
		queues [numQueues]queueSchedule
	}
	queueSchedule struct {
		strict fabric.Fact[bool]
		weight fabric.Fact[uint16]
	}
	flowPolicy struct {
		iface.Object
		remark fabric.Fact[string] // the line that changes a class
	}
)

// groupMaps are the two maps that lead to priority groups.
type groupMaps struct{ ofClass, ofPause *qosMap }

type reader struct {
	iface.File[bindings]
	preset     fabric.Fact[cli.Set] // the lossless priorities of "roce enable"
	implied    bool                 // the preset's bindings are not printed
	everywhere iface.Name           // a flow-based policy
	vtep       *iface.Interface[bindings]
	uniform    fabric.Fact[bool]
	laneSpeeds cli.Table[fabric.Speed] // by the port that is broken out

	maps       [numMapKinds]cli.Table[qosMap]
	schedulers cli.Table[scheduler]
	wreds      cli.Table[iface.WRED]
	policies   cli.Table[flowPolicy]

	// What the open block, or the output being read, defines.
	shown     shown
	qosMap    *qosMap
	scheduler *scheduler
	queue     *queueSchedule
	wred      *iface.WRED
	policy    *flowPolicy

	classTables iface.Memo[*qosMap, *fabric.DSCPMap]
	queueTables iface.Memo[*qosMap, *fabric.QueueMap]
	pauseTables iface.Memo[groupMaps, *fabric.PauseMap]
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{}
	r.Kinds = kinds()
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	if r.implied = r.preset.Known() && !r.printsPreset(); r.implied {
		r.definePreset()
	}
	r.resolveVTEP()
	s := r.Resolve(iface.Defaults{MTU: fabric.Guess(9100), Pause: fabric.Assume(false, 0)}, r.resolve)
	if r.implied || r.showsPreset() {
		// Built now, so that the switch is never changed once it has been read.
		res, every := &iface.Resolver{Switch: s, Doubts: r.Doubts}, fabric.Port{Line: r.preset.Line}
		r.resolve(res, &every, new(iface.Interface[bindings]), new(iface.Interface[bindings]))
		res.Doubts.Apply(&every)
		s.Unnamed = fabric.Like(&every)
	}
	return s, nil
}

func (r *reader) resolveVTEP() {
	if r.vtep == nil {
		return
	}
	res := &iface.Resolver{Switch: &r.Switch, Doubts: r.vtep.Doubts}
	r.vtep.QoS.configured = true
	p := fabric.Port{Queues: r.queues(res, &r.vtep.QoS)}
	res.Doubts.Apply(&p)
	uniform := r.uniform.Or(fabric.Assume(false, 0)) // pipe
	if line := res.Doubts.Of(fabric.StepVXLAN); line != 0 {
		uniform = fabric.Fact[bool]{Line: line}
	}
	r.Switch.VTEP = &fabric.VTEP{Name: r.vtep.Name, Line: r.vtep.Line, Uniform: uniform, Queues: p.Queues}
}

func (r *reader) resolve(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[bindings]) {
	b := own.QoS
	r.resolveLink(p, own, channel)
	for _, kind := range [...]mapKind{dscpToClass, dot1pToClass} { // the only maps that a channel takes
		b.maps[kind] = b.maps[kind].Or(channel.QoS.maps[kind])
	}
	switch {
	case b.listed:
	case r.implied:
		if b.maps[classToQueue].Value != presetName { // else the port's lines are printed, and these are all
			r.bindPreset(&b)
			b.configured = true
		}
	case b.configured:
	case r.showsPreset():
		r.bindShown(p, &b)
	default:
		r.resolveGroups(p, &b, nil, nil)
		p.Pauses = nil
		return
	}

	var maps [numMapKinds]*qosMap
	for kind, syntax := range mapSyntaxes() {
		maps[kind] = iface.Follow(res, &r.maps[kind], b.maps[kind], "qos map", syntax.steps)
	}
	r.resolveIngress(p, &b, maps[dscpToClass], maps[dot1pToClass])
	for _, name := range [...]iface.Name{b.policy, channel.QoS.policy, r.everywhere} {
		if policy := iface.Follow(res, &r.policies, name, "policy-map", fabric.StepsIngress); policy != nil && policy.remark.Known() {
			res.Switch.NotUnderstood(policy.remark.Line, policy.remark.Value)
			res.Doubts.Add(fabric.StepsIngress, policy.remark.Line)
		}
	}
	p.PFCLines = b.pfcLines
	if p.PFC = fabric.Derive(iface.Priorities(b.pfc.Value), b.pfc); b.configured || b.listed {
		p.PFC = p.PFC.Or(fabric.Assume[dcb.PrioritySet](0, b.withoutPFC.Line))
	}
	r.resolveGroups(p, &b, maps[classToGroup], maps[pauseToGroup])
	if p.QueueOf = r.queueTable(maps[classToQueue]); maps[pauseToQueue] != nil {
		p.Stops = (*fabric.StopMap)(r.queueTable(maps[pauseToQueue])[:dcb.NumPriorities])
	}
	p.Queues = r.queues(res, &b)
}

// resolveLink derives the mode, for which there is no command.
func (r *reader) resolveLink(p *fabric.Port, own, channel *iface.Interface[bindings]) {
	link := &own.Link
	if p.Channel != "" {
		link = &channel.Link
	}
	switch {
	case p.Mode.Known() || link.Line == 0:
	case p.Tagged.Value != nil && *p.Tagged.Value != (fabric.VLANSet{}):
		p.Mode = fabric.Derive(fabric.Trunk, p.Tagged)
	case link.Native.Known():
		p.Mode = fabric.Derive(fabric.Access, link.Native)
	case own.QoS.configured:
		p.Mode = iface.Default(&r.Switch, fabric.Routed)
	}
	if lane := strings.LastIndexByte(p.Name, '/'); lane > 0 && p.Speed == 0 {
		p.Speed = *cmp.Or(r.laneSpeeds.Get(p.Name[:lane]), new(fabric.Speed))
	}
}

// showsPreset reports whether the file is the show output of a switch that has only the preset's DSCP map.
func (r *reader) showsPreset() bool {
	m := r.maps[dscpToClass].Get(presetName)
	return m != nil && !m.whole && r.maps[dscpToClass].Len() == 1
}

// bindShown takes a port whose bindings are not shown to have the preset's, and says so with each verdict.
func (r *reader) bindShown(p *fabric.Port, b *bindings) {
	line := r.maps[dscpToClass].Get(presetName).Line
	name := fabric.Assume(presetName, line)
	for kind := range b.maps {
		if r.maps[kind].Get(presetName) != nil {
			b.maps[kind] = name
		}
	}
	if r.schedulers.Get(presetName) != nil {
		b.scheduler = name
	}
	if b.pfc = b.losslessGroups; b.pfc.Known() {
		b.pfc.Basis = fabric.Assumed
	}
	for _, step := range [...]fabric.Step{fabric.StepTrust, fabric.StepClassify, fabric.StepPFC, fabric.StepQueue, fabric.StepSchedule} {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: step, Line: line, Text: "the port is taken to use the ROCE defaults, which only show qos interface would confirm"})
	}
}

// entry is what the map gives key. The chip has 0 for what a configuration leaves out.
func (m *qosMap) entry(key int) fabric.Fact[uint8] {
	entry := m.entries[key]
	entry.Line = cmp.Or(entry.Line, m.Line)
	if m.whole {
		return entry.Or(fabric.Assume[uint8](0, entry.Line))
	}
	return entry
}

func convert[T ~uint8](table []fabric.Fact[T], m *qosMap) {
	for key := range table {
		entry := m.entry(key)
		table[key] = fabric.Derive(T(entry.Value), entry)
	}
}

// resolveIngress trusts whichever markings have a map.
func (r *reader) resolveIngress(p *fabric.Port, b *bindings, byDSCP, byPCP *qosMap) {
	table := func(m *qosMap) *fabric.DSCPMap {
		return r.classTables.Get(m, func() *fabric.DSCPMap {
			classes := new(fabric.DSCPMap)
			convert(classes[:], m)
			return classes
		})
	}
	p.Trust = fabric.Guess(fabric.TrustNone)
	if name := b.maps[dscpToClass]; name.Known() { // its negation
		p.Trust = fabric.Derive(fabric.TrustNone, name)
	}
	if name := b.maps[dot1pToClass]; name.Value != "" {
		p.Trust = fabric.Derive(fabric.TrustPCP, name)
	}
	if name := b.maps[dscpToClass]; name.Value != "" {
		p.Trust = fabric.Derive(p.Trust.Value|fabric.TrustDSCP, name)
	}
	if byDSCP != nil {
		p.DSCP = table(byDSCP)
	}
	if byPCP != nil {
		p.PCP = (*fabric.PCPMap)(table(byPCP)[:dcb.NumPriorities])
	}
}

func (r *reader) queueTable(m *qosMap) *fabric.QueueMap {
	return r.queueTables.Get(m, func() *fabric.QueueMap {
		queues := fabric.SameQueue(0)
		if m != nil {
			convert(queues[:numQueues], m)
		}
		return queues
	})
}

// resolveGroups joins classes and pauses through their priority groups.
func (r *reader) resolveGroups(p *fabric.Port, b *bindings, ofClass, ofPause *qosMap) {
	pausedBy := func(groups cli.Set) (paused dcb.PrioritySet) {
		for priority := range dcb.NumPriorities {
			group := priority
			if ofPause != nil && ofPause.entry(priority).Known() {
				group = int(ofPause.entry(priority).Value)
			}
			if groups.Has(group) {
				paused |= dcb.SetOf(dcb.Priority(priority))
			}
		}
		return paused
	}
	if b.losslessGroups.Known() {
		p.Headroom = fabric.Derive(pausedBy(b.losslessGroups.Value), b.losslessGroups)
	}
	p.Pauses = r.pauseTables.Get(groupMaps{ofClass, ofPause}, func() *fabric.PauseMap {
		pauses := new(fabric.PauseMap)
		for class := range numQueues {
			group := fabric.Guess(uint8(class))
			if ofClass != nil {
				group = ofClass.entry(class)
			}
			pauses[class] = fabric.Derive(pausedBy(1<<group.Value), group)
		}
		return pauses
	})
}

func (r *reader) queues(res *iface.Resolver, b *bindings) *fabric.Queues {
	queues := new(fabric.Queues)
	scheduler := iface.Follow(res, &r.schedulers, b.scheduler, "scheduler-policy", fabric.StepSchedule)
	for q, name := range b.wreds {
		if wred := iface.Follow(res, &r.wreds, name, "wred-policy", fabric.StepECN); wred != nil {
			queues[q].ECN, queues[q].Thresholds = wred.Marks(name), wred.Thresholds
		} else if b.configured || name.Known() { // "show qos interface" leaves WRED out, unless asked for the queue
			queues[q].ECN = fabric.Assume(false, name.Line)
		}
		if scheduler != nil {
			queues[q].Share = scheduler.queues[q].share()
		}
	}
	return queues
}

func (q *queueSchedule) share() fabric.Fact[fabric.Share] {
	if q.strict.Value {
		return fabric.Derive(fabric.Share{Strict: true}, q.strict)
	}
	return fabric.Derive(fabric.Share{Weight: q.weight.Value}, q.weight)
}
