package probe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/roce-host/roce-host/rdma"
)

const (
	smallPacket = 64 // bytes at the IP layer
	tries       = 3

	// A first reply may wait for ARP, or for a switch's slow processor.
	patientWait = time.Second
	leastWait   = 50 * time.Millisecond
)

var errStopped = errors.New("it stopped answering")

type request struct {
	size int // of the IP packet
	tos  rdma.ToS
}

type outcome int

const (
	lost       outcome = iota
	echoed             // whole
	fragmented         // the request arrived, but the way back is narrower
	tooBig             // a router, or this host, said so
	refused            // any other ICMP error
)

type answer struct {
	outcome outcome
	tos     rdma.ToS
	rtt     time.Duration
	router  netip.Addr // that sent an error
	why     string
}

// An echoer sends one ICMP echo request along a path.
type echoer interface {
	echo(ctx context.Context, r request, wait time.Duration) (answer, error)
}

// A measurement is what one path did to our packets.
type measurement struct {
	small      answer
	onlyPlain  bool   // marked packets are lost, and unmarked ones are not
	largest    int    // 0: not found
	beyond     answer // to the least size that was too big and got an answer
	unfinished error
}

// ask gives the first answer in a few tries, since one lost packet proves nothing.
func ask(ctx context.Context, path echoer, r request, wait time.Duration) (a answer, err error) {
	for try := 0; try < tries && a.outcome == lost && err == nil; try++ {
		if a, err = path.echo(ctx, r, wait); a.outcome == lost && err == nil {
			err = context.Cause(ctx)
		}
	}
	return a, err
}

func measure(ctx context.Context, path echoer, tos rdma.ToS, mtu int) (m measurement) {
	if m.small, m.unfinished = ask(ctx, path, request{smallPacket, tos}, patientWait); m.small.outcome == lost && m.unfinished == nil {
		plain, _ := path.echo(ctx, request{smallPacket, 0}, patientWait)
		if plain.outcome == echoed { // or the path has only now come up
			m.small, m.unfinished = ask(ctx, path, request{smallPacket, tos}, patientWait)
			m.onlyPlain = m.small.outcome == lost
		}
	}
	if m.small.outcome == echoed {
		m.unfinished = m.findLargest(ctx, path, tos, mtu)
	}
	return m
}

// findLargest bisects with short waits, and then confirms the edge with long ones,
// so that a burst of loss is not taken for a size limit.
func (m *measurement) findLargest(ctx context.Context, path echoer, tos rdma.ToS, mtu int) error {
	const roundTrips = 4
	wait := min(max(roundTrips*m.small.rtt, leastWait), patientWait)
	passes, fails, size := smallPacket, mtu+1, mtu
	for passes < mtu {
		confirming := fails == passes+1
		patience := wait
		if confirming {
			size, patience = fails, max(wait, patientWait/2)
		}
		a, err := ask(ctx, path, request{size, tos}, patience)
		if err != nil {
			return err
		}
		switch {
		case a.outcome == echoed && confirming:
			passes, fails, size = size, mtu+1, mtu
			continue
		case a.outcome == echoed:
			passes = size
		default:
			fails = size
			if a.outcome != lost { // routers ration their errors, so keep one that came
				m.beyond = a
			}
		}
		if confirming {
			if a, err = ask(ctx, path, request{passes, tos}, patientWait); err != nil || a.outcome != echoed {
				return cmp.Or(err, errStopped)
			}
			break
		}
		size = (passes + fails) / 2
	}
	m.largest = passes
	return nil
}
