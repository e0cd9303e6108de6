package junos

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A slot is one of the statements under "class-of-service interfaces" that bind an object to an interface.
type slot int

const (
	dscpClassifier slot = iota
	precedenceClassifier
	pcpClassifier
	fixedClass // This puts all traffic in one forwarding class.
	pfcProfile
	schedulerMap
	dscpRewrite
	ipv6Rewrite
	precedenceRewrite
	pcpRewrite
	numSlots
)

// slotSteps has the steps that the object in each slot decides. A rewrite rule decides none.
var slotSteps = [numSlots]fabric.Step{
	dscpClassifier:       fabric.StepsIngress,
	precedenceClassifier: fabric.StepsIngress,
	pcpClassifier:        fabric.StepsIngress,
	fixedClass:           fabric.StepsIngress,
	pfcProfile:           fabric.StepPFC,
	schedulerMap:         fabric.StepsEgress,
}

// boundObjects is what an interface is bound to. Ports with equal ones share their tables.
type boundObjects struct {
	names     [numSlots]string // "" where nothing is bound
	classSets *tree.Node       // forwarding-class-set, on a switch that schedules in two tiers; otherwise nil
}

// A binding is one entry of "class-of-service interfaces".
type binding struct {
	boundObjects
	lines   [numSlots]fabric.Line
	shapers []fabric.Treatment
	doubts  iface.Doubts
}

// bind fills a slot from its statement, which may be nil.
func (b *binding) bind(s slot, statement *tree.Node) {
	if statement == nil {
		return
	}
	if b.names[s] != "" && b.names[s] != statement.Value() { // The result depends on which unit RoCE uses.
		b.doubts.Add(fabric.StepClassify|fabric.StepPFC, statement.Line())
	}
	b.names[s], b.lines[s] = statement.Value(), statement.Line()
}

// bindUnit takes the classifiers, the rewrite rules and the shaper of an interface or of one of its units.
func (b *binding) bindUnit(n *tree.Node) {
	b.bind(dscpClassifier, n.At("classifiers", "dscp"))
	b.bind(precedenceClassifier, n.At("classifiers", "inet-precedence"))
	b.bind(pcpClassifier, n.At("classifiers", "ieee-802.1"))
	b.bind(fixedClass, n.At("forwarding-class"))
	b.bind(dscpRewrite, n.At("rewrite-rules", "dscp"))
	b.bind(ipv6Rewrite, n.At("rewrite-rules", "dscp-ipv6"))
	b.bind(precedenceRewrite, n.At("rewrite-rules", "inet-precedence"))
	b.bind(pcpRewrite, n.At("rewrite-rules", "ieee-802.1"))
	b.shape(n.At("shaping-rate"))
}

// shape notes a shaper of the whole port. Its rate may be nil.
func (b *binding) shape(rate *tree.Node) {
	if rate != nil {
		b.shapers = append(slices.Clip(b.shapers), shaper(rate, fabric.Traffic{All: true}))
	}
}

func (b *binding) classifiesByIPHeader() bool {
	return b.names[dscpClassifier] != "" || b.names[precedenceClassifier] != ""
}

// isOpen reports whether another entry could still fill a slot. One classifier closes the slots of all.
func (b *binding) isOpen(s slot) bool {
	hasClassifier := b.classifiesByIPHeader() || b.names[pcpClassifier] != "" || b.names[fixedClass] != ""
	return b.names[s] == "" && (slotSteps[s] != fabric.StepsIngress || !hasClassifier)
}

// fillFrom takes what only a wildcard binds. Juniper's designs confirm that for classifiers, but not for the
// PFC profile or the scheduler map, which are left in doubt.
func (b *binding) fillFrom(wildcard binding) {
	before := *b
	for s := range numSlots {
		if before.isOpen(s) && s != pfcProfile && s != schedulerMap {
			b.names[s], b.lines[s] = wildcard.names[s], wildcard.lines[s]
		}
	}
	b.doubtGaps(wildcard)
}

// doubtGaps puts in doubt what only another entry binds, since it is not sure that Junos fills the gaps from it.
func (b *binding) doubtGaps(other binding) {
	for s := range numSlots {
		if b.isOpen(s) && other.names[s] != "" {
			b.doubts.Add(slotSteps[s], other.lines[s])
		}
	}
	b.doubts.Merge(&other.doubts)
	if b.shapers == nil {
		b.shapers = other.shapers
	}
}

// indexCoS notes the parts of class-of-service that every port needs.
func (r *resolver) indexCoS() {
	r.cos = r.root.At("class-of-service")
	r.cosDoubts = r.cos.DoubtsWithin(1)
	for _, global := range []string{"forwarding-classes", "forwarding-policy", "system-defaults"} {
		r.cosDoubts = r.cosDoubts.And(r.cos.At(global).Doubts())
	}
	for entry := range r.cos.At("interfaces").All() {
		if strings.Contains(pattern(entry), "*") {
			r.wildcards = append(r.wildcards, entry)
		}
	}
	slices.SortStableFunc(r.wildcards, func(a, b *tree.Node) int { return len(pattern(b)) - len(pattern(a)) })
	r.classQueues = map[string]*tree.Node{}
	for queue := range r.cos.At("forwarding-classes", "queue").All() {
		r.classQueues[queue.At("").Value()] = queue
	}
}

// pattern gives the name of an entry of "class-of-service interfaces" as glob takes it.
func pattern(entry *tree.Node) string {
	if entry.Name == "all" {
		return "*"
	}
	return entry.Name
}

// entriesFor gives the entries that cover an interface, the most specific first.
func (r *resolver) entriesFor(name string) (entries []*tree.Node) {
	own := r.cos.At("interfaces", name)
	if own != nil {
		entries = append(entries, own)
	}
	for _, entry := range r.wildcards {
		if r.tree.Spend(globCost(entry.Name, name)) && entry != own && glob(pattern(entry), name) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// bindingOf joins the entries that cover a port or, if it has one, its aggregate.
func (r *resolver) bindingOf(p *fabric.Port) (b binding) {
	for i, entry := range r.entriesFor(cmp.Or(p.Channel, p.Name)) {
		if i == 0 {
			b = r.bindings.Of(entry, r.readBinding)
		} else {
			b.fillFrom(r.bindings.Of(entry, r.readBinding))
		}
	}
	if p.Channel != "" {
		for _, entry := range r.entriesFor(p.Name) {
			b.doubtGaps(r.bindings.Of(entry, r.readBinding))
		}
	}
	return b
}

// readBinding reads one entry of "class-of-service interfaces", which may be nil.
func (r *resolver) readBinding(entry *tree.Node) binding {
	b := binding{boundObjects: boundObjects{classSets: entry.At("forwarding-class-set")}, doubts: entry.Doubts()}
	b.bindUnit(entry)
	for unit := range entry.At("unit").All() {
		b.bindUnit(unit)
	}
	b.bind(pfcProfile, entry.At("congestion-notification-profile"))
	scheduling := entry.At("scheduler-map")
	if name := entry.At("output-traffic-control-profile"); name != nil {
		profile := r.object(name.Value(), name.Line(), "traffic-control-profiles")
		scheduling = cmp.Or(scheduling, profile.At("scheduler-map"))
		b.shape(profile.At("shaping-rate"))
	}
	b.bind(schedulerMap, scheduling)
	return b
}

// setCoS gives a port its class of service, from the entry of its aggregate, its own or a wildcard's.
func (r *resolver) setCoS(p *fabric.Port) {
	b := r.bindingOf(p)
	shared := r.cosTables.Get(b.boundObjects, func() *fabric.Port { return r.buildCoS(b) })
	p.Trust, p.DSCP, p.PCP = shared.Trust, shared.DSCP, shared.PCP
	p.PFC, p.PFCLines, p.Pauses, p.Headroom = shared.PFC, shared.PFCLines, shared.Pauses, shared.Headroom
	p.QueueOf, p.Stops, p.Queues = shared.QueueOf, shared.Stops, shared.Queues
	p.MRU, p.Watchdog, p.Own = shared.MRU, shared.Watchdog, shared.Own
	p.Treatments = slices.Concat(p.Treatments, b.shapers, shared.Treatments)
	p.Caveats = slices.Concat(p.Caveats, shared.Caveats)
	p.Trust.Line = cmp.Or(
		b.lines[fixedClass], b.lines[dscpClassifier], b.lines[precedenceClassifier], b.lines[pcpClassifier])
	doubts := b.doubts.And(r.cosDoubts)
	doubts.Apply(p)
	if p.PFC.Basis == fabric.Undetermined {
		p.MRU, p.Watchdog = [dcb.NumPriorities]fabric.Fact[int]{}, p.PFC
	}
}

// object gives the object of that name at a path under class-of-service. If there is none, it warns and gives nil.
func (r *resolver) object(name string, line fabric.Line, path ...string) *tree.Node {
	if name == "" {
		return nil
	}
	n := r.cos.At(path...).At(name)
	if n == nil {
		r.sw.Warn(line, "%s has no %.60q", strings.Join(path, " "), name)
	}
	return n
}
