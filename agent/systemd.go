package agent

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/roce-host/roce-host/internal/text"
)

// A supervisor is systemd. Without one, its methods do nothing.
type supervisor struct {
	isReady atomic.Bool
	status  string
	fed     time.Time
}

func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// ready may be called from any goroutine.
func (s *supervisor) ready() {
	if !s.isReady.Swap(true) {
		notify(daemon.SdNotifyReady)
	}
}

// readyWithin also keeps the unit's own time limit from coming first.
func (s *supervisor) readyWithin(limit time.Duration) *time.Timer {
	const margin = 10 * time.Second
	notify(fmt.Sprint("EXTEND_TIMEOUT_USEC=", (limit + margin).Microseconds()))
	return time.AfterFunc(limit, s.ready)
}

func (s *supervisor) reloading() (done func()) {
	if !s.isReady.Load() {
		return func() {}
	}
	notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
	return func() { notify(daemon.SdNotifyReady) }
}

func (s *supervisor) report(status string) {
	if status != s.status {
		s.status = status
		notify("STATUS=" + text.Escape(status))
	}
}

func feedingInterval() time.Duration {
	limit, _ := daemon.SdWatchdogEnabled(false)
	return limit / 3
}

// watchdog ticks when an idle service has to call alive, which may be never.
func (s *supervisor) watchdog() <-chan time.Time { return time.Tick(feedingInterval()) }

// alive is called wherever the service makes progress: a pass over NICs that reset at each write takes minutes.
func (s *supervisor) alive() {
	if interval := feedingInterval(); interval > 0 && time.Since(s.fed) > interval/2 {
		s.fed = time.Now()
		notify(daemon.SdNotifyWatchdog)
	}
}
