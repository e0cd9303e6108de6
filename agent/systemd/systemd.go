// Package systemd has the service's surroundings on a host that systemd runs: its notifications, its journal, and its
// boot. Outside systemd they fall back to doing nothing, and to plain lines.
package systemd

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/coreos/go-systemd/v22/journal"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/agent"
)

// A Supervisor is an agent.Supervisor that notifies systemd.
type Supervisor struct {
	status string    // the last one that was sent
	fed    time.Time // when the watchdog was last fed
}

func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// Starting keeps the unit's own time limit from coming before the service's.
func (*Supervisor) Starting(limit time.Duration) {
	const margin = 10 * time.Second
	notify(fmt.Sprint("EXTEND_TIMEOUT_USEC=", (limit + margin).Microseconds()))
}

// Ready lets the units that wait for ours start.
func (*Supervisor) Ready() { notify(daemon.SdNotifyReady) }

// Reloading marks the unit as reloading until the next Ready.
func (*Supervisor) Reloading() {
	notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
}

// Stopping marks the unit as stopping.
func (*Supervisor) Stopping() { notify(daemon.SdNotifyStopping) }

// Status sets the line that systemctl status shows.
func (s *Supervisor) Status(line string) {
	if line != s.status {
		s.status = line
		notify("STATUS=" + line)
	}
}

// Alive feeds the watchdog, unless it has just been fed.
func (s *Supervisor) Alive() {
	interval := s.AliveInterval()
	if interval > 0 && time.Since(s.fed) > interval/2 {
		s.fed = time.Now()
		notify(daemon.SdNotifyWatchdog)
	}
}

// AliveInterval is a third of the unit's WatchdogSec.
func (*Supervisor) AliveInterval() time.Duration {
	limit, _ := daemon.SdWatchdogEnabled(false)
	return limit / 3
}

// A Journal is an agent.Log that writes entries with fields if standard error leads to the journal.
type Journal struct {
	// Plain gets the message alone otherwise, and whenever the journal cannot be reached.
	Plain io.Writer
}

// Write logs one entry.
func (j Journal) Write(entry agent.LogEntry) {
	entry.Fields["SYSLOG_IDENTIFIER"] = "roce-host"
	isJournal, _ := journal.StderrIsJournalStream()
	if !isJournal || journal.Send(entry.Message, journal.Priority(entry.Severity), entry.Fields) != nil {
		_, _ = fmt.Fprintln(j.Plain, entry.Message)
	}
}

// StartedAtBoot reports whether systemd has started this process within five minutes of the kernel.
func StartedAtBoot() bool {
	const bootTakes = 5 * time.Minute
	var uptime unix.Timespec
	isEarly := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) == nil && time.Duration(uptime.Nano()) < bootTakes
	return isEarly && os.Getenv("NOTIFY_SOCKET") != ""
}
