package nlconn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"
)

// ErrOverrun means that events were lost. The Listener still works: read the
// state afresh, and carry on.
var ErrOverrun = errors.New("netlink: events were lost")

// A Listener receives the kernel's multicast events. One goroutine may read
// from it while another closes it.
type Listener struct {
	conn    *socket.Conn
	closed  atomic.Bool
	buf     []byte
	pending []message // the messages of the last datagram that Next has not yet returned
}

// Listen joins multicast groups, given by number, such as unix.RTNLGRP_LINK.
func Listen(protocol int, groups ...int) (*Listener, error) {
	conn, err := socket.Socket(unix.AF_NETLINK, unix.SOCK_RAW, protocol, "netlink", nil)
	if err != nil {
		return nil, fmt.Errorf("netlink %w", err)
	}
	if err := join(conn, groups); err != nil {
		conn.Close()
		return nil, os.NewSyscallError("netlink subscribe", errors.Unwrap(err))
	}
	return &Listener{conn: conn, buf: make([]byte, datagramRoom)}, nil
}

func join(conn *socket.Conn, groups []int) error {
	if err := conn.Bind(&unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	for _, group := range groups {
		if err := conn.SetsockoptInt(unix.SOL_NETLINK, unix.NETLINK_ADD_MEMBERSHIP, group); err != nil {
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
		l.pending = slices.Collect(messages(datagram))
	}
	m := l.pending[0]
	l.pending = l.pending[1:]
	return m.kind, m.payload, nil
}

// NextDatagram is Next for a protocol without netlink headers, as uevents are.
func (l *Listener) NextDatagram() ([]byte, error) {
	for {
		n, sender, err := l.conn.Recvfrom(context.Background(), l.buf, unix.MSG_TRUNC)
		switch {
		case l.closed.Load():
			return nil, os.ErrClosed
		case errors.Is(err, unix.ENOBUFS):
			l.discardQueue()
			return nil, ErrOverrun
		case err != nil:
			return nil, fmt.Errorf("netlink receive: %w", err)
		case n > len(l.buf): // MSG_TRUNC has given the datagram's full length.
			l.buf = make([]byte, n)
			return nil, ErrOverrun
		case isKernel(sender):
			return l.buf[:n], nil
		}
	}
}

// discardQueue follows an overrun. Until the queue has been empty the kernel
// drops events without a second report, so the caller must not reread before that.
func (l *Listener) discardQueue() {
	// These two calls fail only after Close, which the next read reports.
	raw, err := l.conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for err == nil || errors.Is(err, unix.ENOBUFS) {
			_, _, err = unix.Recvfrom(int(fd), l.buf, 0)
		}
	})
}

// Close releases the socket, and ends a Next that is waiting.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.conn.Close()
}
