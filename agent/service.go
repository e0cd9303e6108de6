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

// slowestApply is how long readiness also waits for writes, on NICs that reset their link at each.
const slowestApply = time.Minute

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
	systemd  *supervisor
	marks    *marks
	uplinks  *uplinks
	snapshot atomic.Pointer[Snapshot]

	generation uint64
	reread     bool  // the policy, in the next pass
	rejected   error // why the file was passed over when last read
	booting    bool
	waited     bool // for late ports, as long as it may
	ports      map[host.Identity]*portMemory
	counts     map[Repair]uint64
	retryAt    time.Time // of a pass that could not be made; zero if none
	announced  apply.Service
}

// New returns a Service that has not yet touched anything.
func New(config Config) *Service {
	s := &Service{
		Config: config, log: newLogger(config.Log), systemd: &supervisor{}, marks: newMarks(),
		ports: map[host.Identity]*portMemory{}, counts: map[Repair]uint64{},
	}
	s.uplinks = newUplinks(s.marks, s.log, config.Poll)
	s.snapshot.Store(&Snapshot{Policy: config.Policy, Superseded: make(chan struct{})})
	return s
}

// Trouble logs a lasting fault of something that runs beside the service, once
// until err changes or is nil. It may be called from any goroutine.
func (s *Service) Trouble(consequence string, err error) { s.log.trouble(consequence, err) }

// Run returns when ctx ends. Stopping changes nothing on the ports.
func (s *Service) Run(ctx context.Context) error {
	reloads, nudges := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(reloads, unix.SIGHUP)
	signal.Notify(nudges, unix.SIGUSR1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	broken, err := s.marks.watch(ctx)
	if err != nil {
		return fmt.Errorf("listen to the kernel: %w", err)
	}
	return s.serve(ctx, reloads, nudges, broken)
}

func (s *Service) serve(ctx context.Context, reloads, nudges <-chan os.Signal, broken <-chan error) error {
	// Whatever else gets stuck, the boot goes on.
	defer s.systemd.readyWithin(s.Wait + slowestApply).Stop()
	waited := time.After(s.Wait)
	if err := s.claim(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	defer s.uplinks.stop()

	poll, watchdog, due := time.Tick(s.Poll), s.systemd.watchdog(), time.NewTimer(0)
	// In a storm of events, a repair still waits 50 ms at most.
	passes := rate.NewLimiter(20, 20)
	s.marks.markAll()
	for {
		select {
		case <-ctx.Done():
			notify(daemon.SdNotifyStopping)
			return nil
		case err := <-broken:
			return fmt.Errorf("listen to the kernel: %w", err)
		case <-watchdog:
			s.systemd.alive()
			continue
		case <-reloads:
			s.reread = true
		case <-nudges:
			s.marks.markAll()
		case <-poll:
			s.uplinks.refresh()
			s.marks.markAll()
		case <-waited:
			s.waited = true
		case <-due.C:
		case <-s.marks.wake:
		}
		if passes.Wait(ctx) == nil {
			s.pass(ctx)
			due.Reset(time.Until(s.nextDue()))
		}
	}
}

// lock waits for as long as an apply takes, which can be minutes. It gives no unlock if ctx ends first.
func (s *Service) lock(ctx context.Context) (unlock func(), err error) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		unlock, err = s.Store.Lock(attempt, func() {})
		timedOut := attempt.Err() != nil
		if cancel(); err == nil || !timedOut {
			return unlock, err
		}
		s.systemd.alive()
	}
	return nil, nil
}

// claim makes this process the host's one service.
func (s *Service) claim(ctx context.Context) error {
	unlock, err := s.lock(ctx)
	if unlock == nil {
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
	defer s.systemd.reloading()()
	next, err := policy.Load(s.Path)
	if errors.Is(err, os.ErrNotExist) && s.Path == s.Store.PolicyPath {
		err = nil // rollback has taken it away
	}
	if s.rejected = err; err != nil {
		s.log.errors("the last good policy stays in force", err)
		return
	}
	switch {
	case next == nil && s.Policy == nil:
	case next == nil:
		s.log.info("the policy is gone, so the ports are left as they are")
		s.Policy = nil
		s.uplinks.load(nil)
	case s.Policy == nil || s.Policy.SHA256 != next.SHA256:
		s.log.info("a new policy is in force: sha256 " + next.SHA256)
		s.Policy = next
		s.uplinks.load(next)
	default:
		s.uplinks.refresh()
	}
	// A reload is also how an operator says that a rival is gone.
	clear(s.ports)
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
