package comware

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// priorityMaps has the entries that the file gives the switch's "qos map-table" blocks.
type priorityMaps struct {
	line                        fabric.Line // This is the line of the last block, or 0.
	dscpDot1p, dscpDSCP, dscpLP [dcb.NumDSCPs]fabric.Fact[int]
	dot1pLP                     [dcb.NumPriorities]fabric.Fact[int]
}

// tables is what the priority maps come to. All ports share it.
type tables struct {
	dscp     *fabric.DSCPMap
	pcp      *fabric.PCPMap
	queueOf  *fabric.QueueMap
	stops    *fabric.StopMap
	rewrites []fabric.Treatment // These are for the ports that trust DSCP.
}

// defaultQueues is the default dot1p-lp map. Ordinary traffic waits in queue 2, above priorities 1 and 2.
var defaultQueues = [dcb.NumPriorities]fabric.Queue{2, 0, 1, 3, 4, 5, 6, 7}

func mapCommands(top, port *mode) {
	iface.Set(port, "[no] qos trust ; <dscp|dot1p|none>", func(s *settings, l *cli.Line) {
		trusts := map[string]fabric.Trust{"dscp": fabric.TrustDSCP, "dot1p": fabric.TrustPCP}
		s.trust = iface.Setting(trusts[l.Args[0].Word], l)
	})
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepsIngress, "qos trust")

	table := top.Block("qos map-table <dscp-dot1p|dscp-dscp|dscp-lp|dot1p-lp>", (*reader).selectMap)
	table.On("[no] import <0-63,> ; export <0-63>", (*reader).importEntries)
	table.On("no import all", func(r *reader, _ *cli.Line) { clear(r.openMap) })
	iface.Unclear(table, (*reader).DoubtAll, fabric.StepClassify|fabric.StepQueue, "import")
	// A queue marks ECN whatever a packet's drop precedence is.
	top.Skip("qos map-table dot1p-dp|dscp-dp|dot1p-exp|dscp-exp|exp-dot1p|exp-dscp|exp-dp|exp-lp|exp-exp")
	top.SkipAfter("qos map-table ...", func(r *reader, l *cli.Line) {
		r.DoubtAll(fabric.StepClassify|fabric.StepQueue, l)
	})
}

func (r *reader) selectMap(l *cli.Line) {
	m := &r.maps
	m.line = iface.LineOf(l)
	r.openMap = map[string][]fabric.Fact[int]{
		"dscp-dot1p": m.dscpDot1p[:], "dscp-dscp": m.dscpDSCP[:], "dscp-lp": m.dscpLP[:], "dot1p-lp": m.dot1pLP[:],
	}[l.Args[0].Word]
}

// importEntries sets entries of the open map or, negated, restores their defaults.
func (r *reader) importEntries(l *cli.Line) {
	inputs, output := l.Args[0].Set, l.Args[1].N
	givesDSCPs := &r.openMap[0] == &r.maps.dscpDSCP[0]
	if inputs>>len(r.openMap) != 0 || !givesDSCPs && output >= dcb.NumPriorities {
		r.DoubtAll(fabric.StepClassify|fabric.StepQueue, l)
		return
	}
	iface.Assign(r.openMap, inputs, iface.Setting(output, l))
}

func (m *priorityMaps) resolve() tables {
	t := tables{pcp: fabric.SamePCP(0), queueOf: new(fabric.QueueMap), stops: new(fabric.StopMap)}
	for p, entry := range m.dot1pLP {
		queue := fabric.Derive(fabric.Queue(entry.Value), entry).Or(fabric.Assume(defaultQueues[p], 0))
		t.queueOf[p], t.stops[p] = queue, queue
		if queue.Value != fabric.Queue(p) {
			t.stops[p] = fabric.Fact[fabric.Queue]{Line: queue.Line} // No manual says which of the two a pause stops.
		}
	}
	classes := fabric.DSCPByEights(0)
	for d, entry := range m.dscpDot1p {
		classes[d] = fabric.Derive(fabric.Class(entry.Value), entry).Or(classes[d])
	}
	t.dscp = fabric.Copy(classes)
	for d, class := range classes {
		// Only some models go by dscp-lp, and a rewritten packet may be classified by either of its DSCPs.
		if queue := m.dscpLP[d]; queue.Known() && fabric.Queue(queue.Value) != t.queueOf[class.Value].Value {
			t.dscp[d] = fabric.Fact[fabric.Class]{Line: queue.Line}
		}
		if to := m.dscpDSCP[d]; to.Known() && to.Value != d {
			t.rewrites = append(t.rewrites, fabric.Treatment{
				Action: fabric.Rewrite, On: fabric.Traffic{DSCPs: []dcb.DSCP{dcb.DSCP(d)}},
				Line: to.Line, DSCP: fabric.Derive(dcb.DSCP(to.Value), to),
			})
			if classes[to.Value].Value != class.Value {
				t.dscp[d] = fabric.Fact[fabric.Class]{Line: to.Line}
			}
		}
	}
	return t
}

// resolveIngress gives a port its trust and the switch's maps. Most models trust nothing by default, and some 802.1p.
func (r *reader) resolveIngress(p *fabric.Port, own, channel *settings) {
	p.Trust = own.trust.Or(channel.trust).Or(fabric.Guess(fabric.TrustNone))
	p.DSCP, p.PCP, p.QueueOf, p.Stops = r.tables.dscp, r.tables.pcp, r.tables.queueOf, r.tables.stops
	if p.Trust.Value == fabric.TrustDSCP {
		p.Treatments = r.tables.rewrites
	}
	if r.Switch.Hostname == "" && r.maps.line == 0 && p.Trust.Known() {
		p.Guessed(fabric.StepClassify|fabric.StepQueue,
			"the file has no sysname and no qos map-table, so the default maps are a guess")
	}
}
