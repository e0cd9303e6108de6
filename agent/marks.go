package agent

import (
	"slices"
	"sync"

	"github.com/roce-host/roce-host/internal/host"
)

// mostMarks bounds memory in a storm of events: past it, every port is marked.
const mostMarks = 1024

// marked is the netdevs that the kernel has reported on since the last pass.
type marked struct {
	all     bool
	indexes map[int]bool
	names   map[string]bool // for DCB events, which have no index
}

// has reports whether the port, its bond or another member of that is marked.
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
	if len(m.pending.indexes)+len(m.pending.names) > mostMarks {
		m.pending.all = true
	} else {
		add(&m.pending)
	}
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *marks) markAll() { m.mark(func(p *marked) { p.all = true }) }

func (m *marks) markIndex(index int) { m.mark(func(p *marked) { p.indexes[index] = true }) }

// take gives what is marked, and starts afresh.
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

// watchOnly says which netdevs are the policy's ports, whose events count whatever their kind.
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
