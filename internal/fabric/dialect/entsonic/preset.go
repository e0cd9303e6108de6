package entsonic

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// What "roce enable" makes.
const (
	presetName             = "ROCE"
	presetLossless cli.Set = 1<<3 | 1<<4
	presetWeight           = 50
	presetCNP              = 6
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
			if r.preset.Value != presetLossless { // the maps for other priorities are not published
				implied = fabric.Fact[uint8]{Line: line}
			}
			m.entries[key] = implied.Or(m.entries[key])
		}
	}
	scheduler := r.schedulers.Open(presetName)
	for q := range (r.preset.Value | 1<<0 | 1<<presetCNP).All() {
		queue := &scheduler.queues[q]
		queue.strict, queue.weight = queue.strict.Or(fabric.Assume(q == presetCNP, line)), queue.weight.Or(fabric.Assume[uint16](presetWeight, line))
	}
	wred := r.wreds.Open(presetName) // its thresholds vary by platform
	wred.ECN = wred.ECN.Or(fabric.Assume(true, line))
}

// bindPreset gives a port what its own lines leave to "roce enable".
func (r *reader) bindPreset(b *bindings) {
	name := fabric.Assume(presetName, r.preset.Line)
	for kind := range b.maps {
		b.maps[kind] = b.maps[kind].Or(name)
	}
	b.scheduler = b.scheduler.Or(name)
	for q := range r.preset.Value.All() {
		b.wreds[q] = b.wreds[q].Or(name)
	}
	pfc := b.pfc.Value | r.preset.Value&^b.withoutPFC.Value
	b.pfc = fabric.Derive(pfc, b.pfc.Or(b.withoutPFC).Or(fabric.Assume(pfc, r.preset.Line)))
}
