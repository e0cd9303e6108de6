package agent

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/nlconn"
	"github.com/roce-host/roce-host/rdma"
)

// mostMarks bounds memory in a storm of events: past it, every port is marked.
const mostMarks = 1024

// marked is the netdevs that the kernel has reported on since the last pass.
type marked struct {
	all     bool
	indexes map[int]bool
	names   map[string]bool // DCB events have no index
}

func (m marked) has(port *host.Port) bool {
	return m.all || slices.ContainsFunc(append(port.Members(), port.Link, port.Carrier()), func(l *host.Link) bool {
		return m.indexes[l.Index] || m.names[l.Name]
	})
}

// marks turns events into marks, and wakes the service.
type marks struct {
	wake chan struct{}

	mu      sync.Mutex
	pending marked
	watched map[int]bool // the indexes of the policy's ports
}

func newMarks() *marks {
	m := &marks{wake: make(chan struct{}, 1)}
	m.take()
	return m
}

func (m *marks) mark(add func(*marked)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending.all = m.pending.all || len(m.pending.indexes)+len(m.pending.names) > mostMarks; !m.pending.all {
		add(&m.pending)
	}
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *marks) markAll() { m.mark(func(p *marked) { p.all = true }) }

func (m *marks) markIndex(index int) { m.mark(func(p *marked) { p.indexes[index] = true }) }

func (m *marks) take() marked {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.wake:
	default:
	}
	taken := m.pending
	m.pending = marked{indexes: map[int]bool{}, names: map[string]bool{}}
	return taken
}

func (m *marks) watchOnly(indexes map[int]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched = indexes
}

// markLink passes over the veths and the like that containers come and go with.
func (m *marks) markLink(link *host.Link) {
	m.mu.Lock()
	watched := m.watched[link.Index]
	m.mu.Unlock()
	if watched || slices.Contains([]host.Kind{"", host.KindBond, host.KindVLAN}, link.Kind) || link.IPoIB {
		m.mark(func(p *marked) { p.indexes[link.Index], p.indexes[link.Parent] = true, true })
	}
}

// watch listens for link, DCB and RDMA events until ctx ends. An error on broken means that it has stopped.
func (m *marks) watch(ctx context.Context) (broken <-chan error, err error) {
	failed := make(chan error, 3)
	follow := func(source io.Closer, next func() error) {
		context.AfterFunc(ctx, func() { _ = source.Close() })
		go func() {
			for ctx.Err() == nil {
				if err := next(); errors.Is(err, nlconn.ErrOverrun) {
					m.markAll()
				} else if err != nil && ctx.Err() == nil {
					failed <- err
					return
				}
			}
		}()
	}

	links, err := nlconn.Listen(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK)
	if err != nil {
		return nil, err
	}
	follow(links, func() error {
		_, payload, err := links.Next()
		if link, bad := host.DecodeLink(payload); err == nil && bad == nil {
			m.markLink(link)
		}
		return err
	})

	changes, err := dcb.Watch()
	if err != nil {
		return nil, err
	}
	follow(changes, func() error {
		state, err := changes.Next()
		if err == nil {
			m.mark(func(p *marked) { p.names[state.Interface] = true })
		}
		return err
	})

	devices, err := rdma.WatchDevices()
	if err != nil {
		return nil, err
	}
	follow(devices, func() error {
		err := devices.Next()
		if err == nil {
			m.markAll()
		}
		return err
	})
	return failed, nil
}
