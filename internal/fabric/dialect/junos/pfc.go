package junos

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// setPFC follows the congestion notification profile, once the classes and the classifiers are known.
func (b *cosBuilder) setPFC(bound binding) {
	p := b.tables
	name, line := bound.names[pfcProfile], bound.lines[pfcProfile]
	profile := b.use("congestion-notification-profile", name, line, fabric.StepPFC)
	p.PFC = fabric.Assume(dcb.PrioritySet(0), profile.Line())
	p.Pauses = new(fabric.PauseMap)
	fabric.Fill(p.Pauses[:], p.PFC)
	b.pauseByDSCP(profile)
	b.eachPFCPoint(profile, pcpMarking, b.pauseByPCP)
	if p.PFC.Value != 0 {
		b.setStops(profile)
	}
	b.notes.profile = profile
	if watchdog := profile.At("pfc-watchdog"); watchdog != nil {
		p.Watchdog = fabric.State(p.PFC.Value, watchdog.Line())
	} else if profile != nil {
		p.Watchdog = fabric.Assume(dcb.PrioritySet(0), profile.Line())
	}
	if line := b.emptyLosslessBuffer(); line != 0 {
		p.Headroom = fabric.State(dcb.PrioritySet(0), line)
	}
}

// emptyLosslessBuffer gives the line that leaves lossless traffic no part of a shared buffer, or 0.
func (r *resolver) emptyLosslessBuffer() fabric.Line {
	ingress, egress := r.cos.At("shared-buffer", "ingress"), r.cos.At("shared-buffer", "egress")
	for _, buffer := range []*tree.Node{
		ingress.At("buffer-partition", "lossless-headroom"), ingress.At("buffer-partition", "lossless"), ingress,
		egress.At("buffer-partition", "lossless"), egress,
	} {
		if percent := buffer.At("percent"); percent.Value() == "0" {
			return percent.Line()
		}
	}
	return 0
}

// A pfcPoint is a code point on which a profile turns PFC on.
type pfcPoint struct {
	*tree.Node
	marking marking
	value   int
}

// eachPFCPoint calls do for each code point of a marking on which a profile turns PFC on.
func (b *cosBuilder) eachPFCPoint(profile *tree.Node, m marking, do func(pfcPoint)) {
	for n := range profile.At("input", m.keyword, "code-point").All() {
		if !b.tree.Spend(0) || n.At("pfc") == nil {
			continue
		}
		if value, ok := b.codePoint(m, n); ok {
			do(pfcPoint{n, m, value})
		} else {
			b.doubts.Add(fabric.StepPFC, n.Line())
		}
	}
}

// The manual gives these MRUs to a code point that states none.
const (
	defaultMRU          = 2500
	defaultMRUPriority4 = 9216
)

// setMRU gives a priority the least MRU of its code points.
func (b *cosBuilder) setMRU(priority dcb.Priority, point pfcPoint) {
	mru := fabric.Assume(defaultMRU, point.Line())
	if stated := point.At("mru"); stated != nil {
		mru = fabric.State(stated.Int(), stated.Line())
	} else if priority == 4 {
		mru.Value = defaultMRUPriority4
	}
	if least := &b.tables.MRU[priority]; !least.Known() || mru.Value < least.Value {
		*least = mru
	}
	b.notes.pfcPoints[priority] = append(b.notes.pfcPoints[priority], point)
}

// pauseByDSCP makes the class of each DSCP in the profile pause its pfc-priority.
func (b *cosBuilder) pauseByDSCP(profile *tree.Node) {
	p := b.tables
	var listed [dcb.NumDSCPs]bool
	b.eachPFCPoint(profile, dscpMarking, func(point pfcPoint) {
		d, line := point.value, point.Line()
		listed[d] = true
		switch c := b.classes.behind(p.ClassOfDSCP(dcb.DSCP(d))); {
		case c == nil:
			b.doubts.Add(fabric.StepPFC, line)
		case c.lossless && c.priority == nil:
			b.sw.Warn(line, "PFC by DSCP needs a pfc-priority on forwarding class %.60q", c.name)
			b.doubts.Add(fabric.StepPFC, line)
		default:
			b.protect(c, dcb.Priority(c.priority.Int()), cmp.Or(c.priority.Line(), line))
			if c.lossless {
				b.setMRU(dcb.Priority(c.priority.Int()), point)
			}
		}
	})
	// The profile names code points and not classes, so it is not sure to protect a class's other DSCPs.
	for d := 0; p.DSCP != nil && d < len(p.DSCP); d++ {
		if entry := &p.DSCP[d]; entry.Basis == fabric.Stated && !listed[d] && p.Pauses[entry.Value].Value != 0 {
			entry.Basis = fabric.Likely
		}
	}
}

// pauseByPCP makes the class of one PCP in the profile pause that priority.
func (b *cosBuilder) pauseByPCP(point pfcPoint) {
	p := b.tables
	priority, line := dcb.Priority(point.value), point.Line()
	b.setMRU(priority, point)
	if c := b.classes.behind(p.ClassOfPCP(priority)); c != nil {
		b.protect(c, priority, line)
		return
	}
	// No classifier ties the priority to a class, so PFC holds only for the tagged frames that have it.
	p.PFC = fabric.State(p.PFC.Value|dcb.SetOf(priority), line)
	p.Pauses[priority] = fabric.Fact[dcb.PrioritySet]{Line: line}
	for _, c := range b.classes {
		if c.lossless && c.numbered {
			p.Pauses[c.number] = fabric.Guess(p.PFC.Value)
		}
	}
}

// protect makes a class pause a priority, or warns if the class is not no-loss.
func (b *cosBuilder) protect(c *class, priority dcb.Priority, line fabric.Line) {
	p := b.tables
	if !c.lossless {
		b.sw.Warn(line, "PFC is on for a code point of forwarding class %.60q, which is not no-loss", c.name)
		p.PFC.Line = line
		return
	}
	p.PFC = fabric.State(p.PFC.Value|dcb.SetOf(priority), line)
	p.PFCLines[priority] = line
	p.Pauses[c.number] = fabric.State(p.Pauses[c.number].Value|dcb.SetOf(priority), line)
}

// setStops follows the profile's output stanza, which says which queue a received pause stops.
func (b *cosBuilder) setStops(profile *tree.Node) {
	output := profile.At("output", pcpMarking.keyword, "code-point")
	if output == nil {
		b.tables.Stops = defaultStops(profile.Line())
		return
	}
	stops := new(fabric.StopMap)
	for point := range output.All() {
		priority, ok := b.codePoint(pcpMarking, point)
		for n := range point.At("flow-control-queue").All() {
			// The model has one queue for a priority, so of several it takes one that holds the paused class.
			queue := namedQueue(n)
			if b.tree.Spend(0) && ok && (!stops[priority].Known() || b.queuePauses(queue, dcb.Priority(priority))) {
				stops[priority] = fabric.State(queue, n.Line())
			}
		}
	}
	b.tables.Stops = stops
}

// defaultStops has each priority stop the queue of its own number. The manual confirms that only for 3 and 4.
func defaultStops(line fabric.Line) *fabric.StopMap {
	stops := new(fabric.StopMap)
	for priority := range stops {
		stops[priority] = fabric.Fact[fabric.Queue]{Value: fabric.Queue(priority), Basis: fabric.Likely, Line: line}
	}
	stops[3].Basis, stops[4].Basis = fabric.Assumed, fabric.Assumed
	return stops
}

// queuePauses reports whether a queue holds a class that pauses the priority.
func (b *cosBuilder) queuePauses(queue fabric.Queue, priority dcb.Priority) bool {
	return slices.ContainsFunc(b.classes, func(c *class) bool {
		return c.queue.Value == queue && b.tables.Pauses[c.number].Value.Has(priority)
	})
}
