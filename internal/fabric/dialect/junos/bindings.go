package junos

import (
	"cmp"
	"slices"
	"strings"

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
	numSlots
)

// slotSteps has the steps that the object in each slot decides.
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
	lines  [numSlots]fabric.Line
	doubts iface.Doubts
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

// bindClassifiers takes the classifiers of an interface or of one of its units.
func (b *binding) bindClassifiers(n *tree.Node) {
	b.bind(dscpClassifier, n.At("classifiers", "dscp"))
	b.bind(precedenceClassifier, n.At("classifiers", "inet-precedence"))
	b.bind(pcpClassifier, n.At("classifiers", "ieee-802.1"))
	b.bind(fixedClass, n.At("forwarding-class"))
}

func (b *binding) classifiesByIPHeader() bool {
	return b.names[dscpClassifier] != "" || b.names[precedenceClassifier] != ""
}

// doubtGaps puts in doubt what only the fallback binds, since it is not sure that Junos fills the gaps from it.
func (b *binding) doubtGaps(fallback binding) {
	hasClassifier := b.classifiesByIPHeader() || b.names[pcpClassifier] != ""
	for s, steps := range slotSteps {
		settled := b.names[s] != "" || steps == fabric.StepsIngress && hasClassifier
		if !settled && fallback.names[s] != "" {
			b.doubts.Add(steps, fallback.lines[s])
		}
	}
}

// indexCoS notes the parts of class-of-service that every port needs.
func (r *resolver) indexCoS() {
	r.cos = r.root.At("class-of-service")
	r.cosDoubts = r.cos.DoubtsWithin(1).And(r.cos.At("forwarding-classes").Doubts())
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

// wildcardFor gives the most specific entry that covers name, or nil.
func (r *resolver) wildcardFor(name string) *tree.Node {
	for _, entry := range r.wildcards {
		if r.tree.Spend(globCost(entry.Name, name)) && glob(pattern(entry), name) {
			return entry
		}
	}
	return nil
}

// readBinding reads one entry of "class-of-service interfaces", which may be nil.
func (r *resolver) readBinding(entry *tree.Node) binding {
	b := binding{boundObjects: boundObjects{classSets: entry.At("forwarding-class-set")}, doubts: entry.Doubts()}
	b.bindClassifiers(entry)
	for unit := range entry.At("unit").All() {
		b.bindClassifiers(unit)
	}
	b.bind(pfcProfile, entry.At("congestion-notification-profile"))
	scheduling := entry.At("scheduler-map")
	if profile := entry.At("output-traffic-control-profile"); scheduling == nil && profile != nil {
		scheduling = r.object(profile.Value(), profile.Line(), "traffic-control-profiles").At("scheduler-map")
	}
	b.bind(schedulerMap, scheduling)
	return b
}

// setCoS gives a port its class of service, from the entry of its aggregate, its own or a wildcard's.
func (r *resolver) setCoS(p *fabric.Port) {
	name := cmp.Or(p.Channel, p.Name)
	entry, fallback := r.cos.At("interfaces", name), r.wildcardFor(name)
	if entry == nil {
		entry, fallback = fallback, nil
	}
	if p.Channel != "" {
		fallback = cmp.Or(fallback, r.cos.At("interfaces", p.Name), r.wildcardFor(p.Name))
	}
	b := r.bindings.Of(entry, r.readBinding)
	b.doubtGaps(r.bindings.Of(fallback, r.readBinding))

	shared := r.cosTables.Get(b.boundObjects, func() *fabric.Port { return r.buildCoS(b) })
	p.Trust, p.DSCP, p.PCP = shared.Trust, shared.DSCP, shared.PCP
	p.PFC, p.PFCLines, p.Pauses, p.Headroom = shared.PFC, shared.PFCLines, shared.Pauses, shared.Headroom
	p.QueueOf, p.Stops, p.Queues = shared.QueueOf, shared.Stops, shared.Queues
	p.Trust.Line = cmp.Or(
		b.lines[fixedClass], b.lines[dscpClassifier], b.lines[precedenceClassifier], b.lines[pcpClassifier])
	doubts := b.doubts.And(r.cosDoubts)
	doubts.Apply(p)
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
