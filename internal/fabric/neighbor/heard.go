package neighbor

import (
	"context"
	"slices"
	"time"

	"github.com/roce-host/roce-host/dcb/lldp"
)

// Patience is how long silence has to last to mean anything: switches send every 30 s.
const Patience = 35 * time.Second

// Heard is what has been heard on each port, by interface index.
type Heard map[int]Hearing

// A Hearing is the last LLDP frame of a port, if there was one.
type Hearing struct {
	Since   time.Time `json:"since"` // when listening began
	Frame   []byte    `json:"frame,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Of gives the port's neighbour while its word holds, and whether silence has lasted long enough to report.
func (h Heard) Of(index int) (_ *lldp.Neighbor, listened bool) {
	hearing, listening := h[index]
	if neighbor, err := lldp.Decode(hearing.Frame); err == nil && time.Now().Before(hearing.Expires) {
		return &neighbor, true
	}
	return nil, listening && time.Since(hearing.Since) >= Patience
}

// Add notes a frame.
func (h Heard) Add(frame lldp.Heard) {
	h[frame.Ifindex] = Hearing{Since: h[frame.Ifindex].Since, Frame: frame.Frame, Expires: time.Now().Add(frame.TTL)}
}

// Silent notes that there is no use in waiting for the port.
func (h Heard) Silent(index int) { h[index] = Hearing{} }

// Listen waits on all the ports at once, until each has had a frame or Patience
// is up. It calls progress with the number of those still silent.
func (h Heard) Listen(ctx context.Context, indexes []int, progress func(silent int)) error {
	for _, index := range indexes {
		h.Silent(index)
	}
	socket, err := lldp.Listen(indexes...)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	return h.await(ctx, socket, indexes, progress)
}

// A listener is an lldp.Listener, or a test's stand-in for one.
type listener interface {
	Add(index int) error
	Next(context.Context) (lldp.Heard, error)
	Close() error
}

func (h Heard) await(ctx context.Context, socket listener, indexes []int, progress func(silent int)) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	progress(len(indexes))
	for silent := slices.Clone(indexes); len(silent) > 0; {
		frame, err := socket.Next(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		h.Add(frame)
		if i := slices.Index(silent, frame.Ifindex); i >= 0 && frame.TTL > 0 {
			silent = slices.Delete(silent, i, i+1)
			progress(len(silent))
		}
	}
	return nil
}
