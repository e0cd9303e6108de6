package huawei

import (
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

const (
	builtIn         = "default" // Every switch has a profile of each kind, and a domain, of this name.
	noDomain        = "none"    // A port with this domain trusts no marking.
	everySlot       = ""        // A command that names no slot is for them all.
	initialPriority = 3         // Every new PFC profile has it.
	strictGroup     = 15        // This priority group of ETS is served first.
	numQueues       = 8
	dscpsPerClass   = 8 // By default, the class is the DSCP divided by this.
	defaultFrame    = 9216
)

// bindings holds an interface's QoS settings, most of which bind a profile to it by name.
type bindings struct {
	trust            fabric.Fact[fabric.Trust]
	domain, pfc, ets iface.Name
	negotiated       bool // PFC is left to DCBX.
	policies         []iface.Name
	queues           [numQueues]queueSettings
}

type queueSettings struct {
	discipline fabric.Fact[string] // It is the keyword pq, drr, wrr or lpq.
	weight     fabric.Fact[uint16]
	wred       iface.Name // It names a drop profile.
	ecn        fabric.Fact[bool]
}

// A member is a port that a port group has named.
type member struct {
	*iface.Interface[bindings]
	present bool // It is false once the port has been removed from the group.
}

// A pfcProfile is a "dcb pfc" block, with the priorities that its lines have added and removed.
type pfcProfile struct {
	iface.Object
	added, removed fabric.Fact[cli.Set]
}

// An etsProfile puts each queue in a priority group, and gives each group a share.
type etsProfile struct {
	iface.Object
	groupOf [numQueues]fabric.Fact[int]
	shares  [strictGroup + 1]fabric.Fact[fabric.Share]
}

// A domain is a "diffserv domain", which maps markings to classes.
type domain struct {
	iface.Object
	dscp *fabric.DSCPMap
	pcp  *fabric.PCPMap
}

// A dropProfile has the thresholds of its "ecn" line, and of its "color green" line, which serve in their absence.
type dropProfile struct {
	iface.Object
	ecn, green fabric.Fact[*fabric.Thresholds]
}

// A behavior is a "traffic behavior".
type behavior struct {
	iface.Object
	remark fabric.Fact[string] // If a line of the behavior changes a packet's priority, this is its text.
}

type trafficPolicy struct {
	iface.Object
	behaviors cli.Table[iface.Name] // The key is the classifier.
}

// A reader gathers what a file says.
type reader struct {
	iface.File[bindings]
	pfcOff, ecnOff fabric.Fact[bool] // A line has turned the feature off for the whole switch.
	ai, lowLatency fabric.Fact[bool] // AI ECN and the low-latency fabric both pick ECN thresholds by themselves.
	aiQueues       cli.Set
	dscpMapping    map[string]bool // It is true for the slots that pause by DSCP.
	everywhere     []iface.Name    // These traffic policies may reach any port.

	groups       cli.Table[cli.Table[member]]
	pfcProfiles  cli.Table[pfcProfile]
	etsProfiles  cli.Table[etsProfile]
	domains      cli.Table[domain]
	dropProfiles cli.Table[dropProfile]
	behaviors    cli.Table[behavior]
	policies     cli.Table[trafficPolicy]

	// These are what the open block defines.
	group       *cli.Table[member]
	pfcProfile  *pfcProfile
	etsProfile  *etsProfile
	domain      *domain
	dropProfile *dropProfile
	behavior    *behavior
	policy      *trafficPolicy

	fragment     bool             // The file has only interfaces, so the default profiles are a guess.
	queueOf      *fabric.QueueMap // All ports share it.
	policyDoubts iface.Memo[*trafficPolicy, *iface.Doubts]
}

func read(text string) (*fabric.Switch, error) {
	r := &reader{
		File:        iface.File[bindings]{Kinds: kinds()},
		dscpMapping: map[string]bool{},
		queueOf:     fabric.SameQueue(0),
	}
	if err := grammar().Read(text, r); err != nil {
		return nil, err
	}
	r.fragment = r.Switch.Hostname == "" && r.pfcProfiles.Len()+r.domains.Len()+r.dropProfiles.Len() == 0
	r.pfcProfiles.Open(builtIn)
	r.etsProfiles.Open(builtIn)
	r.dropProfiles.Open(builtIn)
	r.domains.Open(builtIn).setDefaults()
	everywhere := iface.Resolver{Switch: &r.Switch}
	r.doubtRemarking(&everywhere, r.everywhere)
	r.Doubts.Merge(&everywhere.Doubts)
	return r.Resolve(iface.Defaults{
		Framing: framing(),
		MTU:     fabric.Assume(defaultFrame, 0),
		Mode:    fabric.Assume(fabric.Access, 0),
		Pause:   fabric.Assume(false, 0),
	}, r.resolve), nil
}

// setDefaults gives a new domain the default maps.
func (d *domain) setDefaults() {
	if d.dscp == nil {
		d.dscp, d.pcp = fabric.DSCPByEights(d.Line), fabric.SamePCP(d.Line)
	}
}

// changePriorities adds priorities to the open PFC profile or, negated, removes them.
func (r *reader) changePriorities(l *cli.Line) {
	to, from := &r.pfcProfile.added, &r.pfcProfile.removed
	if l.No {
		to, from = from, to
	}
	*to = iface.Stated(to.Value|l.Args[0].Set, l)
	from.Value &^= l.Args[0].Set
}

// setFlowControl takes a direction. A line without one is for both.
func (r *reader) setFlowControl(l *cli.Line) {
	for _, i := range r.Each(l) {
		if l.Args[0].Word != "output" {
			i.Receive = iface.Stated(!l.No, l)
		}
		if l.Args[0].Word != "input" {
			i.Transmit = iface.Stated(!l.No, l)
		}
	}
}

// setDisciplines takes up to three pairs of a discipline and its queues. A negation without queues stands for all
// that have the discipline.
func (b *bindings) setDisciplines(l *cli.Line) {
	for pair := range slices.Chunk(l.Args[:6], 2) {
		discipline, queues := pair[0].Word, pair[1]
		for q, queue := range b.queues {
			if queues.Set.Has(q) || !queues.Given && queue.discipline.Value == discipline {
				b.queues[q].discipline = iface.Setting(discipline, l)
			}
		}
	}
}

// setBehaviour changes a table in which, by default, each class has perClass entries in a row.
func setBehaviour(table []fabric.Fact[fabric.Class], perClass int, l *cli.Line) {
	for n := range l.Args[0].Set.All() {
		class := n / perClass
		if !l.No {
			class = slices.Index(behaviours(), l.Args[1].Word)
		}
		table[n] = iface.Stated(fabric.Class(class), l)
	}
}

// limitsOf returns the thresholds of a line. Their value is nil if they are in cells or in percent of a buffer.
func limitsOf(l *cli.Line) fabric.Fact[*fabric.Thresholds] {
	if bufferSize, cell := l.Args[0], l.Args[1]; !bufferSize.Given || cell.Given {
		return iface.Setting[*fabric.Thresholds](nil, l)
	}
	thresholds := iface.Thresholds(l.Args[2:5], 1)
	thresholds.Probability = fabric.SteppedProbability(thresholds.Probability)
	return iface.Setting(&thresholds, l)
}

func (r *reader) applyEverywhere(l *cli.Line) { r.everywhere = applyPolicy(r.everywhere, l) }

// applyPolicy returns the applied policies with the one that the line names or, if the line is negated, without it.
func applyPolicy(applied []iface.Name, l *cli.Line) []iface.Name {
	if !l.Spend(len(applied)) {
		return applied
	}
	applied = slices.DeleteFunc(applied, func(name iface.Name) bool { return name.Value == l.Args[0].Word })
	if l.No {
		return applied
	}
	return append(applied, iface.Stated(l.Args[0].Word, l))
}

// removeAI turns AI ECN off when a line deletes one of the blocks that hold it.
func (r *reader) removeAI(l *cli.Line) {
	if l.No {
		r.ai, r.aiQueues = fabric.Fact[bool]{}, 0
	}
}

// openGroup selects a port group's members, on each of which its commands are run.
func (r *reader) openGroup(l *cli.Line) {
	r.group = r.groups.Define(l, l.Args[0].Word)
	if r.group != nil {
		r.selectGroup(l)
	}
}

// changeGroup adds members to the open port group or, negated, removes them.
func (r *reader) changeGroup(l *cli.Line) {
	if r.group == nil {
		r.DoubtAll(fabric.StepsPort, l)
		return
	}
	for _, port := range l.Args[0].Ports {
		*r.group.Open(port.Name) = member{r.Open(port, l), !l.No}
	}
	r.selectGroup(l)
}

func (r *reader) selectGroup(l *cli.Line) {
	r.Selected = r.Selected[:0]
	if !l.Spend(r.group.Len()) {
		return
	}
	for _, m := range r.group.All() {
		if m.present {
			r.Selected = append(r.Selected, m.Interface)
		}
	}
}
