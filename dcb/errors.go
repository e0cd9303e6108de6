package dcb

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

var (
	// ErrNoDCB means that the netdev has no DCB, or the kernel was built without it.
	ErrNoDCB = errors.New("no DCB support")
	// ErrOverrun means that a Watcher lost events. It still works: read the ports afresh, and carry on.
	ErrOverrun = nlconn.ErrOverrun
)

// A RefusedError is a driver's non-zero status, which the kernel cuts to one
// byte and puts in an otherwise successful reply.
//
// A negative Status is an errno, to which the error unwraps. Positive ones are
// the driver's own, and not always failures: ice answers 1 to a mode that is
// already set, and 2 to an APP entry that it did delete. Only a read tells.
type RefusedError struct {
	Op     string // such as "set PFC"
	Status int8
}

// The kernel's internal ENOTSUPP, 524, has the same low byte as ENOMEM.
const statusNoMemoryOrUnsupported = -int8(unix.ENOMEM)

func (e *RefusedError) Error() string {
	prefix := "the driver refused to " + e.Op + ": "
	switch {
	case e.Status == statusNoMemoryOrUnsupported:
		return prefix + "not supported, or out of buffer memory"
	case e.Status < 0:
		return prefix + e.Unwrap().Error()
	}
	return fmt.Sprintf("%sstatus %d", prefix, e.Status)
}

// Unwrap gives the errno of a negative Status.
func (e *RefusedError) Unwrap() error {
	if e.Status >= 0 {
		return nil
	}
	return unix.Errno(-int(e.Status))
}

// Is lets the byte 244 match EOPNOTSUPP as well as ENOMEM: bnxt_en means the one by it, and mlx5 the other.
func (e *RefusedError) Is(target error) bool {
	asksUnsupported := target == unix.EOPNOTSUPP || target == errors.ErrUnsupported
	return asksUnsupported && e.Status == statusNoMemoryOrUnsupported
}
