// Package agent is the service: it applies a policy, and keeps it applied by
// acting on the kernel's events.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/policy"
)

// ErrAlreadyRunning means that the host has a service already.
var ErrAlreadyRunning = errors.New("the service is already running")

// Config is what a Service is started with.
type Config struct {
	Kernel *host.Kernel
	Store  *apply.Store
	Path   string         // of the policy
	Policy *policy.Policy // nil: idle until one is saved
	Poll   time.Duration
	Wait   time.Duration // the longest that readiness waits for late ports
	LLDP   bool          // listen even if the policy names no switch
	Log    io.Writer
}

// A Service keeps one policy applied. All but its marks, uplinks and snapshot belong to the goroutine of Run.
type Service struct {
	Config
	log      logger
	marks    *marks
	uplinks  *uplinks
	snapshot atomic.Pointer[Snapshot]

	generation uint64
	reread     bool // the policy, in the next pass
	booting    bool
	ready      func()
	isReady    atomic.Bool
	ports      map[host.Identity]*portMemory
	counts     map[Repair]uint64
	retryAt    time.Time // of a pass that could not be made; zero if none
	announced  apply.Service
	status     string
}

// New returns a Service that has not yet touched anything.
func New(config Config) *Service {
	s := &Service{Config: config, log: newLogger(config.Log), marks: newMarks(), ports: map[host.Identity]*portMemory{}, counts: map[Repair]uint64{}}
	s.uplinks = newUplinks(s.marks, s.log)
	s.ready = sync.OnceFunc(func() {
		s.isReady.Store(true)
		notify(daemon.SdNotifyReady)
	})
	s.snapshot.Store(&Snapshot{Policy: config.Policy})
	return s
}

func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// Run returns when ctx ends. Stopping changes nothing on the ports.
func (s *Service) Run(ctx context.Context) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, unix.SIGHUP, unix.SIGUSR1)
	defer signal.Stop(signals)
	// Whatever else gets stuck, the boot goes on.
	defer time.AfterFunc(s.Wait, s.ready).Stop()

	if err := s.claim(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	broken, err := s.marks.watch(ctx)
	if err != nil {
		return err
	}
	defer s.uplinks.stop()

	var watchdog <-chan time.Time
	if interval, _ := daemon.SdWatchdogEnabled(false); interval > 0 {
		watchdog = time.Tick(interval / 3)
	}
	poll, due := time.Tick(s.Poll), time.NewTimer(0)
	passes := rate.NewLimiter(5, 20) // a repair takes two: one for the event, and one for the events of its own writes
	s.marks.markAll()
	for {
		select {
		case <-ctx.Done():
			notify(daemon.SdNotifyStopping)
			return nil
		case err := <-broken:
			return fmt.Errorf("listen to the kernel: %w", err)
		case <-watchdog:
			notify(daemon.SdNotifyWatchdog)
			continue
		case sig := <-signals:
			s.reread = s.reread || sig == unix.SIGHUP
			s.marks.markAll()
		case <-poll:
			s.uplinks.refresh()
			s.marks.markAll()
		case <-due.C:
		case <-s.marks.wake:
		}
		if passes.Wait(ctx) == nil {
			s.pass(ctx)
			due.Reset(time.Until(s.nextDue()))
		}
	}
}

// claim makes this process the host's one service.
func (s *Service) claim(ctx context.Context) error {
	unlock, err := s.Store.Lock(ctx, func() { s.log.info("waiting for another roce-host to finish") })
	if err != nil {
		return err
	}
	defer unlock()
	running, hasRun := s.Store.Service()
	if running != nil {
		return fmt.Errorf("%w, as process %d", ErrAlreadyRunning, running.PID)
	}
	// It is a boot only if systemd starts us for the first time, soon after the kernel and with a policy.
	const bootTakes = 5 * time.Minute
	var uptime unix.Timespec
	s.booting = !hasRun && unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) == nil && time.Duration(uptime.Nano()) < bootTakes && s.Policy != nil && os.Getenv("NOTIFY_SOCKET") != ""
	if s.generation, _ = s.Store.Generation(); s.generation != 0 {
		s.reread = true // it may have been saved while we waited for the lock
	}
	s.uplinks.load(s.Policy)
	return s.announce(nil)
}

// adoptSaved rereads the policy if it was saved or a reload was asked for. An invalid one is passed over.
func (s *Service) adoptSaved() {
	generation, _ := s.Store.Generation()
	if !s.reread && (generation == s.generation || s.Path != s.Store.PolicyPath) {
		return
	}
	s.generation, s.reread = generation, false
	if s.isReady.Load() {
		notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
		defer notify(daemon.SdNotifyReady)
	}
	next, err := policy.Load(s.Path)
	if err != nil && (!errors.Is(err, os.ErrNotExist) || s.Path != s.Store.PolicyPath) {
		s.log.errors("the last good policy stays in force", err)
		return
	}
	if s.Policy == nil || next == nil || s.Policy.SHA256 != next.SHA256 {
		s.log.info("the policy has changed")
	}
	// A reload is also how an operator says that a rival is gone.
	s.Policy = next
	clear(s.ports)
	s.uplinks.load(next)
	s.marks.markAll()
}

func (s *Service) nextDue() time.Time {
	next := time.Now().Add(24 * time.Hour)
	consider := func(t time.Time) {
		if !t.IsZero() && t.Before(next) {
			next = t
		}
	}
	consider(s.retryAt)
	if s.retryAt.IsZero() {
		for _, m := range s.ports {
			consider(m.due)
		}
	}
	return next
}
