package sonic

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// watchdogGlobals gives the entry of PFC_WD that is about the whole switch, or nil.
func (r *reader) watchdogGlobals() *entry { return r.db.table(tableWatchdog).Get("GLOBAL") }

// setWatchdog gives a port its PFC watchdog. That takes an entry in PFC_WD, and the priorities in the port's own
// entry of PORT_QOS_MAP. Releases that have no pfcwd_sw_enable watch every lossless priority.
func (r *reader) setWatchdog(port *fabric.Port, own *entry) {
	watched := port.PFC
	if f := own.get(bindWatchdog); f.present() {
		watched = r.priorities(f)
	}
	if stop := r.watchdogGlobals().get("BIG_RED_SWITCH"); stop.value == "enable" {
		port.Treat(fabric.Treatment{Action: fabric.Drop, On: inQueues(watched.Value), Line: stop.line})
	}
	e := r.db.table(tableWatchdog).Get(port.Name)
	action := e.get("action")
	polling := r.db.table(tableCounters).Get("PFCWD").get("FLEX_COUNTER_STATUS")
	notesOn(port).pollingOff = polling.value == "disable"
	switch {
	case e == nil:
		port.Watchdog = iface.Default(r.sw, dcb.PrioritySet(0))
	case polling.value == "disable":
		port.Watchdog = fabric.State(dcb.PrioritySet(0), polling.line)
	case strings.EqualFold(action.value, "alert"): // It only logs the storm.
		port.Watchdog = fabric.State(dcb.PrioritySet(0), action.line)
	case action.present() && action.value != "drop" && action.value != "forward":
		port.Watchdog = unclear[dcb.PrioritySet](r, action)
	default:
		port.Watchdog = watched
		port.Watchdog.Line = cmp.Or(own.get(bindWatchdog).line, e.line)
	}
}

// inQueues selects the queues that have the numbers of the priorities.
func inQueues(priorities dcb.PrioritySet) (traffic fabric.Traffic) {
	for _, p := range priorities.Priorities() {
		traffic.Queues = append(traffic.Queues, fabric.Queue(p))
	}
	return traffic
}
