package nlconn

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrOverrun means that events were lost. The Listener still works: read the
// state afresh, and carry on.
var ErrOverrun = errors.New("netlink: events were lost")

// A Listener receives the kernel's multicast events. One goroutine may read
// from it while another closes it.
type Listener struct {
	file    *os.File
	raw     syscall.RawConn
	closed  atomic.Bool
	buf     []byte
	pending []message
}

// Listen joins multicast groups, given by number, such as unix.RTNLGRP_LINK.
func Listen(protocol int, groups ...int) (*Listener, error) {
	fd, err := openSocket(protocol)
	if err != nil {
		return nil, err
	}
	if err := join(fd, groups); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("netlink subscribe", err)
	}
	file := os.NewFile(uintptr(fd), "netlink")
	raw, err := file.SyscallConn()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Listener{file: file, raw: raw, buf: make([]byte, datagramRoom)}, nil
}

func join(fd int, groups []int) error {
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	for _, group := range groups {
		if err := unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_ADD_MEMBERSHIP, group); err != nil {
			return err
		}
	}
	return nil
}

// Next waits for a message, and returns its type and its payload, which is
// valid until the next call. It fails with [ErrOverrun], or with os.ErrClosed after Close.
func (l *Listener) Next() (kind uint16, payload []byte, err error) {
	for len(l.pending) == 0 {
		datagram, err := l.NextDatagram()
		if err != nil {
			return 0, nil, err
		}
		for m := range messages(datagram) {
			l.pending = append(l.pending, m)
		}
	}
	m := l.pending[0]
	l.pending = l.pending[1:]
	return m.kind, m.payload, nil
}

// NextDatagram is Next for a protocol without netlink headers, as uevents are.
func (l *Listener) NextDatagram() ([]byte, error) {
	for {
		var (
			n          int
			fromKernel bool
			err        error
		)
		waitErr := l.raw.Read(func(fd uintptr) bool {
			n, fromKernel, err = receiveDatagram(int(fd), l.buf)
			return !errors.Is(err, unix.EAGAIN)
		})
		switch {
		case l.closed.Load():
			return nil, os.ErrClosed
		case waitErr != nil:
			return nil, waitErr
		case errors.Is(err, unix.ENOBUFS):
			return nil, l.discardQueue()
		case err != nil:
			return nil, os.NewSyscallError("netlink receive", err)
		case n > len(l.buf):
			l.buf = make([]byte, n)
			return nil, ErrOverrun
		case fromKernel:
			return l.buf[:n], nil
		}
	}
}

// discardQueue follows an overrun. Until the queue has been empty the kernel
// drops events without a second report, so the caller must not reread before that.
func (l *Listener) discardQueue() error {
	// This fails only after Close, which the next read reports.
	_ = l.raw.Control(func(fd uintptr) {
		for {
			if _, _, err := receiveDatagram(int(fd), l.buf); err != nil && !errors.Is(err, unix.ENOBUFS) {
				return
			}
		}
	})
	return ErrOverrun
}

// Close releases the socket, and ends a Next that is waiting.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.file.Close()
}
