package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Lock makes the caller the only writer, until it calls unlock or dies.
// If another has the lock, it calls waiting once, and waits until ctx ends.
func (s *Store) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	lock := flock.New(s.path(lockFile))
	locked, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		err = makeDir(s.Dir)
		if err == nil {
			locked, err = lock.TryLock()
		}
	}
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only root can change ports: %w", err)
	case err != nil:
		return nil, fmt.Errorf("take the lock on %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}

// A PID is a process id. Zero stands for a process that cannot be seen from here.
type PID int

func (pid PID) String() string {
	if pid <= 0 {
		return "another process"
	}
	return fmt.Sprintf("process %d", int(pid))
}

// LockHolder asks the kernel who has the lock, so that it also knows a holder that is no roce-host.
func (s *Store) LockHolder() PID {
	var lock unix.Stat_t
	if unix.Stat(s.path(lockFile), &lock) != nil {
		return 0
	}
	locks, _ := os.ReadFile("/proc/locks")
	return holderIn(string(locks), fmt.Sprintf("%02x:%02x:%d", unix.Major(lock.Dev), unix.Minor(lock.Dev), lock.Ino))
}

// holderIn finds a file in the text of /proc/locks, whose lines are like "1: FLOCK ADVISORY WRITE 412 00:19:7 0 EOF".
// The lines of those who wait have an arrow after the number, and so do not match.
func holderIn(locks, inode string) PID {
	for line := range strings.Lines(locks) {
		var number, pid int
		var mode, locked string
		_, err := fmt.Sscanf(line, "%d: FLOCK ADVISORY %s %d %s", &number, &mode, &pid, &locked)
		if err == nil && locked == inode {
			return PID(pid)
		}
	}
	return 0
}
