package entsonic

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// The preset is what "roce enable" makes: maps and policies of one name, bound to every port.
const (
	presetName             = "ROCE"
	presetLossless cli.Set = 1<<3 | 1<<4
	presetWeight           = 50
	presetCNP              = 6 // This is the class and the queue of CNPs.
)

func (r *reader) enableRoCE(l *cli.Line) {
	lossless := presetLossless
	if l.Args[0].Given {
		lossless = l.Args[0].Set
	}
	r.preset = iface.Setting(lossless, l)
}

// printsPreset reports whether the file shows the preset's maps. It is then a
// running configuration, in which each port has all its own lines.
func (r *reader) printsPreset() bool {
	for kind := range r.maps {
		for name, m := range r.maps[kind].All() {
			if m.whole && strings.EqualFold(name, presetName) {
				return true
			}
		}
	}
	return false
}

// definePreset makes the objects that "roce enable" implies, under any changes that the file makes to them.
func (r *reader) definePreset() {
	line := r.preset.Line
	for kind, values := range [numMapKinds][]uint8{
		dscpToClass:  {4: 4, 24: 3, 26: 3, 48: presetCNP, 63: 0},
		dot1pToClass: {0, 0, 0, 3, 4, 0, 0, 0},
		classToQueue: {0, 0, 0, 3, 4, 0, presetCNP, 0},
		classToGroup: {7, 7, 7, 3, 4, 7, 7, 7},
		pauseToQueue: {0, 1, 2, 3, 4, 5, 6, 7},
		pauseToGroup: {0, 1, 2, 3, 4, 5, 6, 7},
	} {
		m := r.maps[kind].Open(presetName)
		for key, value := range values {
			implied := fabric.Assume(value, line)
			if r.preset.Value != presetLossless { // The maps for other priorities are not published.
				implied = fabric.Fact[uint8]{Line: line}
			}
			m.entries[key] = implied.Or(m.entries[key])
		}
	}
	scheduler := r.schedulers.Open(presetName)
	for q := range (r.preset.Value | 1<<0 | 1<<presetCNP).All() {
		queue := &scheduler.queues[q]
		queue.strict = queue.strict.Or(fabric.Assume(q == presetCNP, line))
		queue.weight = queue.weight.Or(fabric.Assume[uint16](presetWeight, line))
	}
	wred := r.wreds.Open(presetName) // Its thresholds vary by platform, and stay undetermined.
	wred.ECN = wred.ECN.Or(fabric.Assume(true, line))
}

// bindPreset gives a port what its own lines leave to "roce enable".
func (r *reader) bindPreset(b *bindings) {
	b.configured = true
	name := fabric.Assume(presetName, r.preset.Line)
	for kind := range b.maps {
		b.maps[kind] = b.maps[kind].Or(name)
	}
	b.scheduler = b.scheduler.Or(name)
	b.watchdog.on = b.watchdog.on.Or(fabric.Assume(true, r.preset.Line))
	for q := range r.preset.Value.All() {
		b.wreds[q] = b.wreds[q].Or(name)
	}
	pfc := b.pfc.Value | r.preset.Value&^b.withoutPFC.Value
	b.pfc = fabric.Derive(pfc, b.pfc.Or(b.withoutPFC).Or(fabric.Assume(pfc, r.preset.Line)))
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
	b.pfc = b.losslessGroups
	b.pfc.Basis = min(b.pfc.Basis, fabric.Assumed)
	const caveat = "the port is taken to use the ROCE defaults, which only show qos interface would confirm"
	for _, step := range [...]fabric.Step{
		fabric.StepTrust, fabric.StepClassify, fabric.StepPFC, fabric.StepQueue, fabric.StepSchedule,
	} {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: step, Line: line, Text: caveat})
	}
}
