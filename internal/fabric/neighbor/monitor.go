package neighbor

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/roce-host/roce-host/dcb/lldp"
)

// A Monitor listens for LLDP for as long as the service runs. Heard may be called from any goroutine.
type Monitor struct {
	// Changed is called when a port's neighbour says something new, or something that is soon out of date.
	Changed func(index int)
	// Soon is how long a frame has to last for its repetition to go untold.
	Soon time.Duration
	// Failed is called with the reason when listening ends by itself, or cannot begin. Nil means that it has begun.
	Failed func(error)

	socket listener // nil while it does not listen

	mu    sync.Mutex
	heard Heard
}

// ListenOn has the monitor hear exactly these interfaces. It keeps what it has heard on those that it had before.
func (m *Monitor) ListenOn(indexes []int) {
	if m.socket == nil {
		socket, err := lldp.Listen()
		m.Failed(err)
		if err != nil {
			return
		}
		m.socket = socket
		go m.hear(socket)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.heard
	m.heard = Heard{}
	for _, index := range indexes {
		if hearing, listening := earlier[index]; listening {
			m.heard[index] = hearing
		} else if m.socket.Add(index) == nil {
			m.heard[index] = Hearing{Since: time.Now()}
		}
	}
}

func (m *Monitor) hear(socket listener) {
	for {
		frame, err := socket.Next(context.Background())
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case err != nil:
			m.Failed(err)
			return
		case m.note(frame):
			m.Changed(frame.Ifindex)
		}
	}
}

// note reports whether the frame is worth telling of.
func (m *Monitor) note(frame lldp.Heard) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	last, listening := m.heard[frame.Ifindex]
	if !listening {
		return false
	}
	m.heard.Add(frame)
	return !bytes.Equal(last.Frame, frame.Frame) || frame.TTL < m.Soon
}

// Heard gives a copy of what has been heard so far.
func (m *Monitor) Heard() Heard {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.heard)
}

// Stop ends the listening until the next ListenOn, and forgets what was heard.
func (m *Monitor) Stop() {
	if m.socket != nil {
		_ = m.socket.Close()
		m.socket = nil
		m.mu.Lock()
		defer m.mu.Unlock()
		m.heard = nil
	}
}
