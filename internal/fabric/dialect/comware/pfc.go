package comware

import (
	"cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// largestCell is the most bytes that a cell of the buffer holds. Some models have 208.
const largestCell = 256

// pfcSettings holds the PFC lines of an interface, or those of system view.
type pfcSettings struct {
	mode     fabric.Fact[string] // It is enable or auto, or is empty after an undo.
	noDrop   fabric.Fact[dcb.PrioritySet]
	deadlock fabric.Fact[bool]
	headroom [dcb.NumPriorities]fabric.Fact[int] // These are in cells.
}

// buffers has the lines that may leave lossless traffic without room.
type buffers struct {
	noHeadroom fabric.Line            // This line empties the pool from which ports take their headroom.
	narrowed   [numQueues]fabric.Line // These lines give a queue less of the shared buffer than it has by default.
}

func pfcCommands(top, port *mode) {
	for _, command := range []struct {
		pattern string
		change  func(*pfcSettings, *cli.Line)
	}{
		{"[no] priority-flow-control ; <enable|auto>", (*pfcSettings).setMode},
		{"[no] priority-flow-control no-drop dot1p ; <0-7,> [<pause-threshold|> ...]", (*pfcSettings).setNoDrop},
	} {
		top.On(command.pattern, func(r *reader, l *cli.Line) { command.change(&r.pfc, l) })
		iface.Set(port, command.pattern, func(s *settings, l *cli.Line) { command.change(&s.pfc, l) })
	}
	iface.Set(port, "[no] priority-flow-control deadlock enable", func(s *settings, l *cli.Line) {
		s.pfc.deadlock = iface.Stated(!l.No, l)
	})
	iface.Set(port, "[no] priority-flow-control dot1p <0-7> headroom ; <n>", func(s *settings, l *cli.Line) {
		s.pfc.headroom[l.Args[0].N] = iface.Setting(l.Args[1].N, l)
	})
	port.Ignore("priority-flow-control early-warning|pause-time ...",
		"priority-flow-control deadlock recover|recover-mode ...",
		"priority-flow-control dot1p <0-7> ingress-buffer|ingress-threshold-offset|reserved-buffer ...")

	top.On("[no] priority-flow-control deadlock cos <0-7> ; interval ; <n> ...", func(r *reader, l *cli.Line) {
		r.watched = iface.Amend(r.watched, 1<<l.Args[0].N, l)
	})
	top.On("[no] priority-flow-control poolid 0 headroom ; <n>", func(r *reader, l *cli.Line) {
		r.buffers.noHeadroom = 0
		if !l.No && l.Args[0].N == 0 {
			r.buffers.noHeadroom = iface.LineOf(l)
		}
	})
	top.Ignore("priority-flow-control deadlock precision|auto-recover|threshold ...",
		"priority-flow-control poolid <n> headroom ...")
	bufferCommands(top, (*reader).DoubtAll)
	bufferCommands(port, (*reader).DoubtSelected)
}

// bufferCommands adds the commands that system view and an interface have alike, and the doubts about PFC.
func bufferCommands(m *mode, doubt func(*reader, fabric.Step, *cli.Line)) {
	const place = "buffer ingress|egress [chassis <n>] [slot <n>] "
	m.On("[no] "+place+"cell|packet queue <0-7> shared ; [<ratio|>] <n>", (*reader).setSharedBuffer)
	m.Ignore("buffer apply|usage|threshold|packet-drop ...", "buffer ingress|egress usage ...",
		place+"cell|packet queue <0-7> guaranteed ...", place+"cell|packet total-shared ratio 100")
	iface.Unclear(m, doubt, fabric.StepBuffer, "buffer", "priority-flow-control dot1p|poolid")
	iface.Unclear(m, doubt, fabric.StepWatchdog, "priority-flow-control deadlock")
	iface.Unclear(m, doubt, fabric.StepPFC, "priority-flow-control")
}

func (s *pfcSettings) setMode(l *cli.Line) {
	s.mode = iface.Stated(iface.Setting(l.Args[0].Word, l).Value, l)
}

// setNoDrop takes a list of lossless priorities. A line with a pause threshold adds to the list. No manual says
// whether any other line adds to it or replaces it, so the result is not sure unless the two agree.
func (s *pfcSettings) setNoDrop(l *cli.Line) {
	before, listed := s.noDrop.Value, l.Args[0].Set
	s.noDrop = iface.Stated(iface.Priorities(iface.Amend(cli.Set(before), listed, l)), l)
	if !l.No && !l.Args[1].Given && before&^iface.Priorities(listed) != 0 {
		s.noDrop.Basis = fabric.Likely
	}
}

// setSharedBuffer takes a queue's limit in the shared buffer. One that is not a ratio cannot be judged.
func (r *reader) setSharedBuffer(l *cli.Line) {
	const defaultRatio = 20
	queue, isRatio, amount := l.Args[2].N, l.Args[3].Given, l.Args[4].N
	r.buffers.narrowed[queue] = 0
	if !l.No && (!isRatio || amount < defaultRatio) {
		r.buffers.narrowed[queue] = iface.LineOf(l)
	}
}

// later returns the fact of the later line, which decides between system view and an interface.
func later[T any](a, b fabric.Fact[T]) fabric.Fact[T] {
	if b.Line > a.Line {
		return b
	}
	return a
}

func (r *reader) resolvePFC(p *fabric.Port, notes *portNotes, own *pfcSettings) {
	mode, noDrop := later(r.pfc.mode, own.mode), later(r.pfc.noDrop, own.noDrop)
	notes.pfcOn, notes.noDrop, notes.detectsDeadlock = mode.Value != "", noDrop.Value, own.deadlock.Value
	notes.headroom = own.headroom
	p.PFC = noDrop
	if !notes.pfcOn || noDrop.Value == 0 {
		p.PFC = fabric.Assume[dcb.PrioritySet](0, cmp.Or(mode.Line, noDrop.Line))
		return
	}
	if mode.Value == "auto" {
		p.Caveats = append(p.Caveats, fabric.Caveat{
			Step: fabric.StepPFC, Line: mode.Line,
			Text: "in mode auto, PFC works only once DCBX has agreed on it with the host",
		})
	}
	if p.Pause.Value {
		p.Pause.Basis = fabric.Likely // The manual says that flow-control is ignored for as long as PFC is on.
	}
	p.Watchdog = r.watchdog(own.deadlock, noDrop)
	r.resolveBuffers(p, own)
}

// watchdog returns the priorities with deadlock detection, which needs a line on the port and an interval.
func (r *reader) watchdog(enabled fabric.Fact[bool], noDrop fabric.Fact[dcb.PrioritySet]) fabric.Fact[dcb.PrioritySet] {
	switch {
	case !enabled.Value:
		return fabric.Assume[dcb.PrioritySet](0, cmp.Or(enabled.Line, noDrop.Line))
	case r.watched == 0: // A fragment lacks the interval, and a release may have one by default.
		return fabric.Fact[dcb.PrioritySet]{Line: enabled.Line}
	}
	return fabric.Derive(iface.Priorities(r.watched)&noDrop.Value, enabled)
}

// resolveBuffers leaves the headroom unjudged, since the switch sets it aside by itself, unless a line takes from it.
func (r *reader) resolveBuffers(p *fabric.Port, own *pfcSettings) {
	withHeadroom := p.PFC.Value
	var narrowed fabric.Line
	for _, priority := range p.PFC.Value.Priorities() {
		switch cells := own.headroom[priority]; {
		case !cells.Known():
		case cells.Value == 0:
			withHeadroom &^= dcb.SetOf(priority)
			p.Headroom = fabric.Derive(withHeadroom, cells)
		case isTooSmall(cells):
			p.MRU[priority] = fabric.Derive(cells.Value*largestCell, cells)
		}
		narrowed = cmp.Or(narrowed, r.buffers.narrowed[p.QueueOf[priority].Value])
	}
	if line := cmp.Or(r.buffers.noHeadroom, narrowed); line != 0 && !p.Headroom.Known() {
		p.MarkUndetermined(fabric.StepBuffer, line)
	}
}

// isTooSmall reports whether a headroom is stated, and cannot hold one jumbo frame.
func isTooSmall(cells fabric.Fact[int]) bool {
	return cells.Known() && cells.Value*largestCell < defaultFrame
}
