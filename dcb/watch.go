package dcb

import (
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// A Watcher receives the DCB events of every port.
//
// The kernel sends one after each IEEE write, even one that failed or changed
// nothing, so answering each with a write loops for ever. It sends none for a
// change of mode, and few drivers announce what firmware negotiated: poll as well.
type Watcher struct {
	listener *nlconn.Listener
}

// Watch subscribes to the events of the calling thread's network namespace.
func Watch() (*Watcher, error) {
	listener, err := nlconn.Listen(unix.NETLINK_ROUTE, unix.RTNLGRP_DCB)
	if err != nil {
		return nil, err
	}
	return &Watcher{listener: listener}, nil
}

// Next waits for an event, and returns the port's state after it. A CEE event
// has only Interface, Mode and Peer. Next fails with [ErrOverrun], or with
// os.ErrClosed after Close.
func (w *Watcher) Next() (State, error) {
	_, payload, err := w.listener.Next()
	if err != nil {
		return State{}, err
	}
	return decodeState(payload)
}

// Close ends the subscription, and a Next that is waiting.
func (w *Watcher) Close() error { return w.listener.Close() }
