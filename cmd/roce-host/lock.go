package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/state"
)

// A writer is apply or rollback.
type writer func(context.Context, *state.Store) (*apply.Outcome, error)

// underLock has signals end the run between bundles, and not the process.
func underLock(c *cli.Context, store *state.Store, run writer) (*apply.Outcome, error) {
	waiting, cancel := context.WithTimeout(c.Context, 10*time.Minute)
	defer cancel()
	unlock, err := store.Lock(waiting, func() {
		progress(c, "waiting for the lock, which %s holds", store.LockHolder())
	})
	if err != nil {
		return nil, err
	}
	defer unlock()
	ctx, stop := catchSignals(c)
	defer stop()
	return run(ctx, store)
}

// catchSignals gives a context that Ctrl-C, SIGTERM or a lost terminal ends.
func catchSignals(c *cli.Context) (_ context.Context, stop func()) {
	// SIGPIPE is caught and dropped: Ctrl-C also ends the reader of a pipe, and our note to it must not kill us.
	pipe := make(chan os.Signal, 1)
	signal.Notify(pipe, unix.SIGPIPE)
	// A signal that was ignored at the start, as under nohup, stays so.
	signals := append(slices.DeleteFunc([]os.Signal{unix.SIGINT, unix.SIGHUP}, signal.Ignored), unix.SIGTERM)
	ctx, release := signal.NotifyContext(c.Context, signals...)
	keepQuiet := context.AfterFunc(ctx, func() {
		progress(c, "interrupted: finishing the settings that belong together, and then restoring the ports")
	})
	return ctx, func() {
		keepQuiet()
		release()
		signal.Stop(pipe)
	}
}
