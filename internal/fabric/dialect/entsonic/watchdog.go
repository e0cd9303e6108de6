package entsonic

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// These are the times that "roce enable" gives the watchdog, in milliseconds.
const (
	detectTime  = 200
	restoreTime = 400
)

// A watchdog is a port's PFC watchdog, which covers all of its lossless priorities.
type watchdog struct {
	on         fabric.Fact[bool]
	onlyAlerts fabric.Fact[bool] // It reports a storm, and lets it go on.
	unpolled   fabric.Fact[bool] // The switch does not read the counters by which it would see a storm.
}

func watchdogCommands(port *mode) {
	const command = "priority-flow-control|pfc watchdog"
	iface.Set(port, "[no] "+command+" <on|off> [detect-time [<n>]]", func(b *bindings, l *cli.Line) {
		b.watchdog.on = iface.Stated(l.Args[0].Word == "on" && !l.No, l)
	})
	iface.Set(port, "[no] "+command+" action ; <drop|forward|alert>", func(b *bindings, l *cli.Line) {
		b.watchdog.onlyAlerts = iface.Stated(l.Args[0].Word == "alert" && !l.No, l)
	})
	port.Ignore(command + " restore-time ...")
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepWatchdog, command)
}

// resolveWatchdog notes the priorities that a port's watchdog guards. Show output is not read for it.
func (r *reader) resolveWatchdog(p *fabric.Port, b *bindings) {
	if !b.configured {
		return
	}
	w := b.watchdog
	w.unpolled = r.pollingOff
	notesOf(p).watchdog = w
	guards := w.on.Or(fabric.Assume(false, p.Line))
	for _, obstacle := range [...]fabric.Fact[bool]{w.onlyAlerts, w.unpolled} {
		if guards.Value && obstacle.Value {
			guards = fabric.Derive(false, obstacle)
		}
	}
	p.Watchdog = fabric.Derive(dcb.PrioritySet(0), guards)
	if guards.Value {
		p.Watchdog.Value = iface.Priorities(everyPriority)
	}
}

func (w *writer) setsWatchdog() bool { return w.Steps.Has(fabric.StepWatchdog) && w.PFC != 0 }

// watchdog turns a port's watchdog on. One that is on already keeps its times.
func (w *writer) watchdog(p *fabric.Port) {
	now := notesOf(p).watchdog
	if now.onlyAlerts.Value || !now.onlyAlerts.Known() && !now.on.Value {
		w.Add("priority-flow-control watchdog action drop")
	}
	if !now.on.Value {
		w.Add("priority-flow-control watchdog on detect-time %d", detectTime)
		w.Add("priority-flow-control watchdog restore-time %d", restoreTime)
	}
}
