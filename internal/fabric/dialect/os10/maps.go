package os10

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A trustMap gives each DSCP, or each dot1p value, its qos-group.
type trustMap struct {
	iface.Object
	classes fabric.DSCPMap // A dot1p map uses only the first eight entries.
}

// A queueMap gives each qos-group its queue.
type queueMap struct {
	iface.Object
	queues fabric.QueueMap
}

// mapCommands adds the commands that define trust maps and queue maps.
func mapCommands(top *mode) {
	dscp := top.Block("[no] trust dscp-map <word>", func(r *reader, l *cli.Line) { r.defineTrustMap(&r.dscpMaps, l) })
	dscp.On("[no] qos-group <0-7> ; dscp <dscps>", (*reader).setTrustEntry)
	iface.Unclear(dscp, (*reader).DoubtCurrent, fabric.StepClassify, "qos-group", "")

	dot1p := top.Block("[no] trust dot1p-map <word>", func(r *reader, l *cli.Line) {
		r.defineTrustMap(&r.dot1pMaps, l)
	})
	dot1p.On("[no] qos-group <0-7> ; dot1p <0-7,>", (*reader).setTrustEntry)
	iface.Unclear(dot1p, (*reader).DoubtCurrent, fabric.StepClassify, "qos-group", "")

	queues := top.Block("[no] qos-map traffic-class <word>", (*reader).defineQueueMap)
	queues.Ignore("queue <n> qos-group <0-7,> type mcast")
	queues.On("[no] queue <0-11> ; qos-group <0-7,> [type ucast]", (*reader).setQueueEntry)
	iface.Unclear(queues, (*reader).DoubtCurrent, fabric.StepQueue, "queue", "")
}

// defineTrustMap follows a line that opens a trust map or, negated, deletes it. A new map sends all to qos-group 0.
func (r *reader) defineTrustMap(table *cli.Table[trustMap], l *cli.Line) {
	r.openTrustMap = iface.Define(&r.Current, table, l.Args[0].Word, l)
	if r.openTrustMap != nil && r.openTrustMap.Line == iface.LineOf(l) {
		fabric.Fill(r.openTrustMap.classes[:], fabric.Assume(fabric.Class(0), r.openTrustMap.Line))
	}
}

// setTrustEntry takes a qos-group, and the markings that go to it.
func (r *reader) setTrustEntry(l *cli.Line) {
	unmapped := func(int) fabric.Fact[fabric.Class] { return iface.Stated(fabric.Class(0), l) }
	setEntries(r.openTrustMap.classes[:], fabric.Class(l.Args[0].N), l, unmapped)
}

// defineQueueMap follows a line that opens a queue map or, negated, deletes it. A new map has no qos-group mapped.
func (r *reader) defineQueueMap(l *cli.Line) {
	r.openQueueMap = iface.Define(&r.Current, &r.queueMaps, l.Args[0].Word, l)
	if r.openQueueMap != nil && r.openQueueMap.Line == iface.LineOf(l) {
		for group := range numGroups {
			r.openQueueMap.queues[group] = r.openQueueMap.unmapped(group)
		}
	}
}

// unmapped returns the queue of a qos-group that the map leaves out. It is only likely, since no manual states it.
func (m *queueMap) unmapped(group int) fabric.Fact[fabric.Queue] {
	return fabric.Fact[fabric.Queue]{Value: fabric.Queue(group), Basis: fabric.Likely, Line: m.Line}
}

// setQueueEntry takes a queue, and the qos-groups that go to it.
func (r *reader) setQueueEntry(l *cli.Line) {
	setEntries(r.openQueueMap.queues[:numGroups], fabric.Queue(l.Args[0].N), l, r.openQueueMap.unmapped)
}

// setEntries follows a line that gives value to the entries that its second argument lists.
// Negated, it unmaps those of them that have the value or, without a list, all that have it.
func setEntries[T comparable](table []fabric.Fact[T], value T, l *cli.Line, unmapped func(int) fabric.Fact[T]) {
	list := l.Args[1]
	if !l.No {
		iface.Assign(table, list.Set, iface.Stated(value, l))
		return
	}
	for n, entry := range table {
		if entry.Value == value && (list.Set.Has(n) || !list.Given) {
			table[n] = unmapped(n)
		}
	}
}

// builtInTrustMap is the name of the trust maps that the switch has without a definition.
const builtInTrustMap = "default"

// followTrustMap returns the named trust map, or nil if it is the built-in one or the file lacks it.
func followTrustMap(res *iface.Resolver, table *cli.Table[trustMap], name iface.Name) *trustMap {
	if name.Value == builtInTrustMap {
		return nil
	}
	return iface.Follow(res, table, name, "trust map", fabric.StepClassify)
}
