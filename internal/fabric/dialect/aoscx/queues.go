package aoscx

import (
	"strconv"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// This file reads the three kinds of profile that decide a packet's queue, its share of the link and its marking.

const numQueues = 8

// A queueProfile gives each local priority its queue.
type queueProfile struct {
	iface.Object
	queueOf fabric.QueueMap
}

// A scheduleProfile says how each queue is served.
type scheduleProfile struct {
	iface.Object
	queues [numQueues]fabric.Fact[service]
}

// A service is one line of a schedule profile.
type service struct {
	algorithm string
	weight    int
	limit     limit
}

func (s service) isStrict() bool { return s.algorithm == strict }

// These are the algorithms that are written.
const (
	strict = "strict"
	dwrr   = "dwrr"
	wfq    = "wfq"
)

// A thresholdProfile says what each queue does as it fills.
type thresholdProfile struct {
	iface.Object
	queues [numQueues]thresholds
}

type thresholds struct {
	line       fabric.Line // This is the last line about the queue.
	ecn        fabric.Fact[bool]
	limits     fabric.Fact[fabric.Thresholds]
	dropsEarly fabric.Line // This line has WRED drop green packets that are not TCP.
}

// A limit is the rate of a shaper. The zero limit is none.
type limit struct {
	amount    int
	inPercent bool
	burst     int // It is in kilobytes, or 0 for the default.
}

// ratePattern captures what readLimit takes, and then the burst.
const ratePattern = "<n> [<kbps|percent>] [burst <n>]"

func readLimit(amount, unit cli.Arg) limit {
	return limit{amount: amount.N, inPercent: unit.Word == "percent"}
}

// treatment gives the shaper that a line puts on some traffic.
func (m limit) treatment(on fabric.Traffic, line fabric.Line) fabric.Treatment {
	const wholeLink = 100
	shaper := fabric.Treatment{Action: fabric.Shape, On: on, Line: line}
	if m.inPercent {
		shaper.Percent = uint8(min(m.amount, wholeLink))
	} else {
		shaper.Rate = iface.Rate(strconv.Itoa(m.amount), "kbps")
	}
	return shaper
}

// profileCommands adds the profiles, and the commands that apply them to the whole switch.
func profileCommands(top *mode) {
	top.On("[no] apply qos queue-profile <word> schedule-profile <word>", func(r *reader, l *cli.Line) {
		r.hasQoS = true
		r.queueProfile, r.schedule = iface.Setting(l.Args[0].Word, l), iface.Setting(l.Args[1].Word, l)
	})
	top.On("[no] apply qos threshold-profile ; <word>", func(r *reader, l *cli.Line) {
		r.thresholds = iface.Setting(l.Args[0].Word, l)
	})
	queueCommands(top.Block("[no] qos queue-profile <word>", func(r *reader, l *cli.Line) {
		r.openQueues = iface.Define(&r.Current, &r.queueProfiles, l.Args[0].Word, l)
	}))
	scheduleCommands(top.Block("[no] qos schedule-profile <word>", func(r *reader, l *cli.Line) {
		r.openSchedule = iface.Define(&r.Current, &r.scheduleProfiles, l.Args[0].Word, l)
	}))
	thresholdCommands(top.Block("[no] qos threshold-profile <word>", func(r *reader, l *cli.Line) {
		r.openThresholds = iface.Define(&r.Current, &r.thresholdProfiles, l.Args[0].Word, l)
	}))
}

func queueCommands(m *mode) {
	m.On("[no] map queue <0-7> ; local-priority <0-7,>", func(r *reader, l *cli.Line) {
		queue, named := fabric.Queue(l.Args[0].N), l.Args[1]
		for class, old := range r.openQueues.queueOf[:dcb.NumPriorities] {
			if named.Set&(1<<class) != 0 || !named.Given && old.Value == queue {
				r.openQueues.queueOf[class] = iface.Setting(queue, l)
			}
		}
	})
	m.Ignore("name queue ...")
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepQueue, "map")
	m.On("?", doubtProfile(fabric.StepQueue))
}

// doubtProfile makes the handler of a profile's unknown lines, which may hold a password.
func doubtProfile(steps fabric.Step) func(*reader, *cli.Line) {
	return func(r *reader, l *cli.Line) {
		r.Switch.NotUnderstood(iface.LineOf(l), l.Keyword())
		r.Current.Doubts.Add(steps, iface.LineOf(l))
	}
}

func scheduleCommands(m *mode) {
	const options = " ; [weight|percent <0-1023>] [max-bandwidth " + ratePattern + "]"
	m.On("[no] <strict|dwrr|wfq|min-bandwidth> queue <0-7>"+options, func(r *reader, l *cli.Line) {
		served := service{algorithm: l.Args[0].Word, weight: l.Args[2].N, limit: readLimit(l.Args[3], l.Args[4])}
		served.limit.burst = l.Args[5].N
		r.openSchedule.queues[l.Args[1].N] = iface.Setting(served, l)
	})
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepSchedule, "strict", "dwrr", "wfq", "min-bandwidth")
	m.On("?", doubtProfile(fabric.StepSchedule))
}

func thresholdCommands(m *mode) {
	const (
		amount = " <n> <kbytes|percent>"
		ecn    = "[no] queue <0-7> action ecn [all] "
	)
	m.On(ecn+"threshold"+amount, func(r *reader, l *cli.Line) {
		l.Args[3], l.Args[4], l.Args[5] = l.Args[1], l.Args[2], cli.Arg{} // The one threshold is both ends.
		r.setECN(l)
	})
	m.On(ecn+"min-threshold"+amount+" max-threshold"+amount+" [max-prob <0-100> percent]", (*reader).setECN)
	m.On("[no] queue <0-7> action <wred-resp|wred-non-resp> <green|yellow|red> ...", func(r *reader, l *cli.Line) {
		queue := &r.openThresholds.queues[l.Args[0].N]
		queue.line = iface.LineOf(l)
		if l.Args[1].Word == "wred-non-resp" && l.Args[2].Word == "green" {
			queue.dropsEarly = iface.Setting(iface.LineOf(l), l).Value
		}
	})
	m.On("no queue <0-7>", func(r *reader, l *cli.Line) { r.openThresholds.queues[l.Args[0].N] = thresholds{} })
	iface.Unclear(m, (*reader).DoubtCurrent, fabric.StepECN, "queue")
	m.On("?", doubtProfile(fabric.StepECN))
}

// setECN follows a queue's number, and then what iface.ThresholdsInUnits takes.
func (r *reader) setECN(l *cli.Line) {
	queue := &r.openThresholds.queues[l.Args[0].N]
	copy(l.Args[:], l.Args[1:])
	queue.line, queue.ecn, queue.limits = iface.LineOf(l), iface.Setting(true, l), iface.ThresholdsInUnits(l)
}

// isOwn reports whether a name refers to a profile that the file has to define.
func isOwn(name iface.Name) bool { return name.Value != "" && name.Value != factoryDefault }

// settleQueueProfile works out the tables that all ports share: a PFC priority
// pauses for the local priority that the CoS map gives it, and stops that one's queue.
func (r *reader) settleQueueProfile() {
	r.queueOf = fabric.SameQueue(r.queueProfile.Line)
	if isOwn(r.queueProfile) {
		res := &iface.Resolver{Switch: &r.Switch}
		profile := iface.Follow(res, &r.queueProfiles, r.queueProfile, "queue profile", fabric.StepQueue)
		r.queueOf = &fabric.Copy(profile).queueOf
		r.Doubts.Merge(&res.Doubts)
	}
	r.pauses, r.stops = new(fabric.PauseMap), new(fabric.StopMap)
	fabric.Fill(r.pauses[:], fabric.Assume(dcb.PrioritySet(0), 0))
	for cos, class := range r.cosMap {
		paused := &r.pauses[class.Value]
		*paused = fabric.Derive(paused.Value|dcb.SetOf(dcb.Priority(cos)), class)
		r.stops[cos] = r.queueOf[class.Value]
	}
	r.noteQueuesInUse(r.thresholds)
	for _, link := range r.Interfaces.All() {
		r.noteQueuesInUse(link.QoS.thresholds)
		r.hasScheduleOverride = r.hasScheduleOverride || isOwn(link.QoS.schedule)
	}
}

// noteQueuesInUse notes the queues that an applied threshold profile names.
func (r *reader) noteQueuesInUse(name iface.Name) {
	profile := r.thresholdProfiles.Get(name.Value)
	for queue := range numQueues {
		if profile != nil && profile.queues[queue].line != 0 {
			r.thresholdQueues |= 1 << queue
		}
	}
}

// builtInSchedule returns a profile that serves every queue alike.
func builtInSchedule(served service) *scheduleProfile {
	profile := new(scheduleProfile)
	fabric.Fill(profile.queues[:], fabric.Assume(served, 0))
	return profile
}

var (
	factorySchedule = builtInSchedule(service{algorithm: dwrr, weight: 1})
	strictSchedule  = builtInSchedule(service{algorithm: strict})
)

// egressProfiles has the profiles of one port. One that the port or the file lacks is nil.
type egressProfiles struct {
	schedule   *scheduleProfile
	thresholds *thresholdProfile
}

// resolveEgress follows a port's profiles, and returns them.
func (r *reader) resolveEgress(res *iface.Resolver, port *fabric.Port, schedule, marking iface.Name) egressProfiles {
	profiles := egressProfiles{
		schedule:   factorySchedule,
		thresholds: iface.Follow(res, &r.thresholdProfiles, marking, "threshold profile", fabric.StepECN),
	}
	if schedule.Value == strict {
		profiles.schedule = strictSchedule
	} else if isOwn(schedule) {
		profiles.schedule = iface.Follow(res, &r.scheduleProfiles, schedule, "schedule profile", fabric.StepSchedule)
	}
	port.QueueOf, port.Stops, port.Queues = r.queueOf, r.stops, r.egress.Of(profiles, egressProfiles.queues)
	if profiles.schedule == nil {
		return profiles
	}
	for queue, served := range profiles.schedule.queues {
		if limit := served.Value.limit; limit.amount != 0 {
			port.Treat(limit.treatment(fabric.Traffic{Queues: []fabric.Queue{fabric.Queue(queue)}}, served.Line))
		}
	}
	return profiles
}

func (p egressProfiles) queues() *fabric.Queues {
	schedule, marking := fabric.Copy(p.schedule), fabric.Copy(p.thresholds)
	queues := fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	for n := range numQueues {
		served, marks := schedule.queues[n], marking.queues[n]
		share := fabric.Share{Strict: served.Value.isStrict(), Weight: uint16(served.Value.weight)}
		queues[n] = fabric.Egress{
			Share: fabric.Derive(share, served), ECN: marks.ecn.Or(queues[n].ECN), Thresholds: marks.limits,
		}
		if marks.ecn.Value && marks.dropsEarly != 0 { // No manual says which of the two actions RoCE gets.
			queues[n].ECN = fabric.Fact[bool]{Line: marks.dropsEarly}
		}
	}
	return queues
}
