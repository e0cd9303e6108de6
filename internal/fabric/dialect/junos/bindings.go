package junos

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// The statements that bind an object to an interface.
const (
	byDSCP = iota
	byPrecedence
	byPCP
	byPort // one forwarding class for all traffic
	pfcProfile
	schedulerMap
	numStatements
)

// A binding is the names that an interface is bound to. Ports with equal ones share their tables.
type binding struct {
	names [numStatements]string
	sets  *tree.Node // forwarding-class-set, on a switch that schedules in two tiers
	lines [numStatements]fabric.Line
	doubt iface.Doubts
}

func (r *resolver) indexCoS() {
	r.cos = r.root.At("class-of-service")
	r.cosDoubt = r.cos.DoubtWithin(1).And(r.cos.At("forwarding-classes").Doubt())
	for entry := range r.cos.At("interfaces").All() {
		if entry.Name == "all" || strings.Contains(entry.Name, "*") {
			r.wildcards = append(r.wildcards, entry)
		}
	}
	slices.SortStableFunc(r.wildcards, func(a, b *tree.Node) int { return cmp.Compare(len(pattern(b)), len(pattern(a))) })
	r.queues = map[string]*tree.Node{}
	for queue := range r.cos.At("forwarding-classes", "queue").All() {
		r.queues[queue.At("").Value()] = queue
	}
}

func pattern(wildcard *tree.Node) string {
	if wildcard.Name == "all" {
		return "*"
	}
	return wildcard.Name
}

// wildcardFor gives the most specific entry that covers name.
func (r *resolver) wildcardFor(name string) *tree.Node {
	for _, entry := range r.wildcards {
		if r.tree.Spend(len(entry.Name)*len(name)/8) && glob(pattern(entry), name) {
			return entry
		}
	}
	return nil
}

// binding reads one entry of class-of-service interfaces.
func (r *resolver) binding(entry *tree.Node) binding {
	b := binding{sets: entry.At("forwarding-class-set"), doubt: entry.Doubt()}
	bind := func(statement int, n *tree.Node) {
		if n == nil {
			return
		}
		if b.names[statement] != "" && b.names[statement] != n.Value() { // it depends on which unit RoCE uses
			b.doubt.Add(fabric.StepClassify|fabric.StepPFC, n.Line())
		}
		b.names[statement], b.lines[statement] = n.Value(), n.Line()
	}
	classifiers := func(n *tree.Node) {
		bind(byDSCP, n.At("classifiers", "dscp"))
		bind(byPrecedence, n.At("classifiers", "inet-precedence"))
		bind(byPCP, n.At("classifiers", "ieee-802.1"))
		bind(byPort, n.At("forwarding-class"))
	}
	classifiers(entry)
	for unit := range entry.At("unit").All() {
		classifiers(unit)
	}
	bind(pfcProfile, entry.At("congestion-notification-profile"))
	scheduling := entry.At("scheduler-map")
	if profile := entry.At("output-traffic-control-profile"); scheduling == nil && profile != nil {
		scheduling = r.object(profile.Value(), profile.Line(), "traffic-control-profiles").At("scheduler-map")
	}
	bind(schedulerMap, scheduling)
	return b
}

// serve gives a port its class of service.
func (r *resolver) serve(p *fabric.Port) {
	name := cmp.Or(p.Channel, p.Name)
	own, fallback := r.cos.At("interfaces", name), r.wildcardFor(name)
	if own == nil {
		own, fallback = fallback, nil
	}
	if p.Channel != "" {
		fallback = cmp.Or(fallback, r.cos.At("interfaces", p.Name), r.wildcardFor(p.Name))
	}
	b, other := r.entries.Of(own, r.binding), r.entries.Of(fallback, r.binding)
	// Whether a wildcard fills the gaps in a port's own entry, or a member's entry those of its aggregate, is not sure.
	for statement, steps := range [...]fabric.Step{fabric.StepsIngress, fabric.StepsIngress, fabric.StepsIngress, fabric.StepsIngress, fabric.StepPFC, fabric.StepsEgress} {
		classified := statement <= byPort && b.names[byDSCP]+b.names[byPrecedence]+b.names[byPCP] != ""
		if b.names[statement] == "" && other.names[statement] != "" && !classified {
			b.doubt.Add(steps, other.lines[statement])
		}
	}
	doubt, lines := b.doubt.And(r.cosDoubt), b.lines
	b.doubt, b.lines = iface.Doubts{}, [numStatements]fabric.Line{}
	shared := r.services.Of(b, func(b binding) *fabric.Port {
		b.lines = lines
		return r.service(b)
	})
	p.Trust, p.DSCP, p.PCP, p.PFC, p.Pauses = shared.Trust, shared.DSCP, shared.PCP, shared.PFC, shared.Pauses
	p.PFCLines, p.Headroom, p.QueueOf, p.Stops, p.Queues = shared.PFCLines, shared.Headroom, shared.QueueOf, shared.Stops, shared.Queues
	p.Trust.Line = cmp.Or(lines[byPort], lines[byDSCP], lines[byPrecedence], lines[byPCP])
	doubt.Apply(p)
}

// object gives what a name refers to, and warns if that is not defined.
func (r *resolver) object(name string, line fabric.Line, kind ...string) *tree.Node {
	if name == "" {
		return nil
	}
	n := r.cos.At(kind...).At(name)
	if n == nil {
		r.sw.Warn(line, "%s has no %.60q", strings.Join(kind, " "), name)
	}
	return n
}
