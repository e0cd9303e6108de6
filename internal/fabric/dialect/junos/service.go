package junos

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A service is the class of service of one binding, while it is worked out.
type service struct {
	*resolver
	fabric.Port
	classes classes
	doubt   iface.Doubts
}

// A tier is a scheduler map, with the part of the link that it shares out.
type tier struct {
	schedulers *tree.Node
	classes    *tree.Node // nil for all
	percent    int        // 0: not known
}

func (r *resolver) service(b binding) *fabric.Port {
	s := service{resolver: r}
	dscp := r.classifier("dscp", b.names[byDSCP], b.lines[byDSCP], 0)
	pcp := r.classifier("ieee-802.1", b.names[byPCP], b.lines[byPCP], 0)
	if b.names[byDSCP] == "" {
		dscp = r.classifier("inet-precedence", b.names[byPrecedence], b.lines[byPrecedence], 0).asDSCPs()
	}
	byHeader := b.names[byDSCP]+b.names[byPrecedence] != ""
	if byHeader {
		s.Trust = fabric.State(fabric.TrustDSCP, 0)
	}
	switch {
	case b.names[byPort] != "":
		s.Trust = fabric.State(fabric.TrustNone, 0)
	case b.names[byPCP] != "":
		s.Trust = fabric.State(s.Trust.Value|fabric.TrustPCP, 0)
	case !byHeader:
		s.Trust = fabric.Guess(fabric.TrustPCP) // it varies with the platform and the port's mode
	}
	tiers := s.tiers(b)
	s.gather(dscp, pcp, tiers)
	if dscp != nil {
		s.DSCP = new(fabric.DSCPMap)
		s.translate(s.DSCP[:], dscp)
	}
	if pcp != nil {
		s.PCP = new(fabric.PCPMap)
		s.translate(s.PCP[:], pcp)
	}
	s.setPFC(b)
	s.setQueues(tiers)
	if b.names == [numStatements]string{} {
		s.doubt.Add(fabric.StepsQoS, r.partial)
	}
	if r.cos == nil { // a fragment may lack it
		s.PFC = iface.Default(r.sw, s.PFC.Value)
		fabric.Fill(s.Queues[:], fabric.Egress{ECN: iface.Default(r.sw, false)})
	}
	s.doubt.Apply(&s.Port)
	return &s.Port
}

// use gives the object of a name. One that is missing, or holds what was not understood, puts steps in doubt.
func (s *service) use(name string, line fabric.Line, steps fabric.Step, kind string) *tree.Node {
	n := s.object(name, line, kind)
	if n == nil && name != "" {
		s.doubt.Add(steps, line)
	}
	s.doubt = s.doubt.And(s.doubts.Of(n, (*tree.Node).Doubt))
	return n
}

func (s *service) tiers(b binding) []tier {
	if b.sets == nil {
		return []tier{{s.use(b.names[schedulerMap], b.lines[schedulerMap], fabric.StepsEgress, "scheduler-maps"), nil, 100}}
	}
	var tiers []tier
	for bound := range b.sets.All() {
		name := bound.At("output-traffic-control-profile")
		profile := s.use(name.Value(), name.Line(), fabric.StepsEgress, "traffic-control-profiles")
		name = profile.At("scheduler-map")
		if members := s.use(bound.Name, bound.Line(), fabric.StepsEgress, "forwarding-class-sets").At("class"); members != nil {
			schedulers := s.use(name.Value(), name.Line(), fabric.StepsEgress, "scheduler-maps")
			tiers = append(tiers, tier{schedulers, members, profile.At("guaranteed-rate", "percent").Int()})
		}
	}
	return tiers
}

// gather finds and numbers the classes in use. Those that traffic is classified into choose first.
func (s *service) gather(dscp, pcp *codePoints, tiers []tier) {
	add := func(name string, line fabric.Line) {
		if !s.tree.Spend(len(name)) || name == "" || len(s.classes) == 2*fabric.NumClasses || s.classes.named(name) != nil {
			return
		}
		if c := s.class(name); c != nil {
			s.classes = append(s.classes, c)
		} else {
			s.sw.Warn(line, "forwarding class %.60q has no queue", name)
		}
	}
	for _, points := range []*codePoints{dscp, pcp} {
		for i := 0; points != nil && i < len(points); i++ {
			add(points[i].Value, points[i].Line)
		}
	}
	for _, t := range tiers {
		for c := range t.schedulers.At("forwarding-class").All() {
			add(c.Name, c.Line())
		}
	}
	add("best-effort", 0)
	s.classes.number()
	s.QueueOf = new(fabric.QueueMap)
	for _, c := range slices.Backward(s.classes) {
		if c.numbered {
			s.QueueOf[c.number] = c.queue
		}
	}
}

func (s *service) translate(table []fabric.Fact[fabric.Class], points *codePoints) {
	for i := range table {
		point := points[i]
		at := slices.IndexFunc(s.classes, func(c *class) bool { return c.name == point.Value || point.Value == "" && c.queue.Value == 0 })
		if table[i].Line = point.Line; at >= 0 && s.classes[at].numbered {
			table[i] = fabric.Derive(s.classes[at].number, point)
		}
	}
}

// classAt gives the forwarding class behind a classifier's entry, or nil.
func (s *service) classAt(entry fabric.Fact[fabric.Class]) *class {
	for _, c := range s.classes {
		if entry.Basis != fabric.Undetermined && c.numbered && c.number == entry.Value {
			return c
		}
	}
	return nil
}

// paused yields the code points of one kind on which a profile turns PFC on.
func (s *service) paused(profile *tree.Node, kind string, each func(point int, line fabric.Line)) {
	for n := range profile.At("input", kind, "code-point").All() {
		if !s.tree.Spend(0) || n.At("pfc") == nil {
			continue
		}
		if point, ok := s.codePoint(kind, n); ok {
			each(point, n.Line())
		} else {
			s.doubt.Add(fabric.StepPFC, n.Line())
		}
	}
}

func (s *service) setPFC(b binding) {
	profile := s.use(b.names[pfcProfile], b.lines[pfcProfile], fabric.StepPFC, "congestion-notification-profile")
	s.PFC, s.Pauses = fabric.Assume(dcb.PrioritySet(0), profile.Line()), new(fabric.PauseMap)
	fabric.Fill(s.Pauses[:], s.PFC)
	protect := func(c *class, p int, line fabric.Line) {
		if !c.lossless {
			s.sw.Warn(line, "PFC is on for a code point of forwarding class %.60q, which is not no-loss", c.name)
			s.PFC.Line = line
			return
		}
		priority := dcb.SetOf(dcb.Priority(p))
		s.PFCLines[p] = line
		s.PFC, s.Pauses[c.number] = fabric.State(s.PFC.Value|priority, line), fabric.State(s.Pauses[c.number].Value|priority, line)
	}
	var listed [dcb.NumDSCPs]bool
	s.paused(profile, "dscp", func(d int, line fabric.Line) {
		listed[d] = true
		switch c := s.classAt(s.ClassOfDSCP(dcb.DSCP(d))); {
		case c == nil:
			s.doubt.Add(fabric.StepPFC, line)
		case c.lossless && c.priority == nil:
			s.sw.Warn(line, "PFC by DSCP needs a pfc-priority on forwarding class %.60q", c.name)
			s.doubt.Add(fabric.StepPFC, line)
		default:
			protect(c, c.priority.Int(), cmp.Or(c.priority.Line(), line))
		}
	})
	// The profile names code points, not classes, so it is not sure to protect the class's others.
	for d := 0; s.DSCP != nil && d < len(s.DSCP); d++ {
		if entry := &s.DSCP[d]; entry.Basis == fabric.Stated && !listed[d] && s.Pauses[entry.Value].Value != 0 {
			entry.Basis = fabric.Likely
		}
	}
	s.paused(profile, "ieee-802.1", func(p int, line fabric.Line) {
		if c := s.classAt(s.ClassOfPCP(dcb.Priority(p))); c != nil {
			protect(c, p, line)
			return
		}
		// No classifier ties the priority to a class: it holds for tagged frames that have it.
		s.PFC = fabric.State(s.PFC.Value|dcb.SetOf(dcb.Priority(p)), line)
		s.Pauses[p] = fabric.Fact[dcb.PrioritySet]{Line: line}
		for _, c := range s.classes {
			if c.lossless && c.numbered {
				s.Pauses[c.number] = fabric.Guess(s.PFC.Value)
			}
		}
	})
	s.setStops(profile)
	if percent := s.cos.At("shared-buffer", "ingress", "buffer-partition", "lossless-headroom", "percent"); percent.Value() == "0" {
		s.Headroom = fabric.State(dcb.PrioritySet(0), percent.Line())
	}
}

// setStops follows the output stanza. Without one, the manual gives only that 3 and 4 stop their queues.
func (s *service) setStops(profile *tree.Node) {
	if s.PFC.Value == 0 {
		return
	}
	s.Stops = new(fabric.StopMap)
	output := profile.At("output", "ieee-802.1", "code-point")
	for p := 0; output == nil && p < len(s.Stops); p++ {
		if s.Stops[p] = fabric.Assume(fabric.Queue(p), profile.Line()); p != 3 && p != 4 {
			s.Stops[p].Basis = fabric.Likely
		}
	}
	for point := range output.All() {
		p, ok := s.codePoint("ieee-802.1", point)
		for n := range point.At("flow-control-queue").All() {
			queue, _ := strconv.Atoi(n.Name)
			serves := func(c *class) bool {
				return int(c.queue.Value) == queue && s.Pauses[c.number].Value.Has(dcb.Priority(p))
			}
			if s.tree.Spend(0) && ok && (!s.Stops[p].Known() || slices.ContainsFunc(s.classes, serves)) {
				s.Stops[p] = fabric.State(fabric.Queue(queue), n.Line())
			}
		}
	}
}

func (s *service) setQueues(tiers []tier) {
	s.Queues = fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	for _, t := range tiers {
		for _, c := range s.classes {
			name := t.schedulers.At("forwarding-class", c.name, "scheduler")
			if !s.tree.Spend(0) || name == nil || t.classes != nil && t.classes.At(c.name) == nil {
				continue
			}
			if scheduler := s.use(name.Value(), name.Line(), fabric.StepsEgress, "schedulers"); scheduler != nil {
				s.Queues[c.queue.Value] = fabric.Egress{Share: share(scheduler, t.percent), ECN: s.marks(scheduler)}
			}
		}
	}
}

func share(scheduler *tree.Node, ofLink int) fabric.Fact[fabric.Share] {
	if priority := scheduler.At("priority"); priority.Value() == "strict-high" || priority.Value() == "low-latency" {
		return fabric.State(fabric.Share{Strict: true}, priority.Line())
	}
	rate := cmp.Or(scheduler.At("transmit-rate"), scheduler.At("excess-rate"))
	percent := rate.At("percent")
	if percent == nil || ofLink == 0 || rate.At("").Line() > percent.Line() {
		return fabric.Fact[fabric.Share]{Line: scheduler.Line()}
	}
	return fabric.State(fabric.Share{Weight: uint16(percent.Int() * ofLink / 100)}, percent.Line())
}

// marks needs a drop profile too: it is what picks the packets to mark.
func (s *service) marks(scheduler *tree.Node) fabric.Fact[bool] {
	ecn := scheduler.At("explicit-congestion-notification")
	if ecn == nil {
		return fabric.Assume(false, 0)
	}
	for loss := range scheduler.At("drop-profile-map", "loss-priority").All() {
		for protocol := range loss.At("protocol").All() {
			name := protocol.At("drop-profile")
			if s.tree.Spend(0) && tree.OneOf(loss.Name, "any", "low") && s.use(name.Value(), name.Line(), fabric.StepECN, "drop-profiles") != nil {
				return fabric.State(true, ecn.Line())
			}
		}
	}
	s.sw.Warn(ecn.Line(), "scheduler %.60q has no drop profile for low loss priority, which ECN needs", scheduler.Name)
	return fabric.State(false, ecn.Line())
}
