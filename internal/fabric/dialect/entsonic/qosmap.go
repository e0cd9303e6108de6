package entsonic

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A qosMap is a map of any kind: from a DSCP, a class or a priority to a class, a queue or a priority group.
type qosMap struct {
	iface.Object
	entries [dcb.NumDSCPs]fabric.Fact[uint8]
	whole   bool // It is from a configuration, and not from a table whose rows may have been cut.
}

// entry returns what the map gives key. The chip has 0 for what a configuration leaves out.
func (m *qosMap) entry(key int) fabric.Fact[uint8] {
	entry := m.entries[key]
	entry.Line = cmp.Or(entry.Line, m.Line)
	if m.whole {
		return entry.Or(fabric.Assume[uint8](0, entry.Line))
	}
	return entry
}

// fill sets each entry of one of the model's tables from a map.
func fill[T ~uint8](table []fabric.Fact[T], m *qosMap) {
	for key := range table {
		entry := m.entry(key)
		table[key] = fabric.Derive(T(entry.Value), entry)
	}
}

// classes converts a map to classes. A map of 802.1p priorities uses only the first eight entries.
func (m *qosMap) classes() *fabric.DSCPMap {
	classes := new(fabric.DSCPMap)
	fill(classes[:], m)
	return classes
}

// queues converts a map to queues. A nil map gives each number the queue of that number.
func (m *qosMap) queues() *fabric.QueueMap {
	queues := fabric.SameQueue(0)
	if m != nil {
		fill(queues[:numQueues], m)
	}
	return queues
}

// groupMaps holds the two maps that lead to priority groups. Each is nil on a port that binds none.
type groupMaps struct{ ofClass, ofPause *qosMap }

// pauses returns the priorities that each class pauses, which are those of its priority group.
func (g groupMaps) pauses() *fabric.PauseMap {
	pauses := new(fabric.PauseMap)
	for class := range numQueues {
		group := fabric.Guess(uint8(class))
		if g.ofClass != nil {
			group = g.ofClass.entry(class)
		}
		pauses[class] = fabric.Derive(prioritiesIn(1<<group.Value, g.ofPause), group)
	}
	return pauses
}

// headroom returns the priorities whose group has a lossless buffer. Only "show buffer interface" tells them.
func headroom(b *bindings, ofPause *qosMap) fabric.Fact[dcb.PrioritySet] {
	return fabric.Derive(prioritiesIn(b.losslessGroups.Value, ofPause), b.losslessGroups)
}

// prioritiesIn returns the priorities of some priority groups. Where no map says otherwise, priority n is in group n.
func prioritiesIn(groups cli.Set, ofPause *qosMap) (priorities dcb.PrioritySet) {
	for priority := range dcb.NumPriorities {
		group := priority
		if ofPause != nil && ofPause.entry(priority).Known() {
			group = int(ofPause.entry(priority).Value)
		}
		if groups.Has(group) {
			priorities |= dcb.SetOf(dcb.Priority(priority))
		}
	}
	return priorities
}
