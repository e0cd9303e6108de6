package lldp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"
)

// nearestBridge is the one LLDP address that no bridge forwards, and the only one that DCBX uses.
const nearestBridge = "\x01\x80\xc2\x00\x00\x0e"

// A Listener hears LLDP on any number of interfaces, through one packet socket.
//
// The socket takes LLDP's EtherType alone. So it adds nothing to the path of
// other traffic, is not shown what the host's own lldpd sends, and sleeps
// between frames. It outlasts link flaps, and tells a bond's members apart. It
// hears nothing where NIC firmware or Open vSwitch takes the frames first.
type Listener struct {
	conn    *socket.Conn
	closed  atomic.Bool
	wanted  sync.Map   // Its keys are the indexes of the interfaces to listen on.
	reading sync.Mutex // It guards buf.
	buf     []byte
}

// Heard is a frame that arrived from the wire.
type Heard struct {
	Neighbor
	Ifindex int
	Frame   []byte // as [Decode] takes it
}

// Listen starts to listen on the interfaces; give a bond's members, not the
// bond. It needs CAP_NET_RAW, and otherwise fails with fs.ErrPermission.
func Listen(ifindexes ...int) (*Listener, error) {
	const longestFrame = 16 << 10
	// A packet socket takes its protocol in network byte order.
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, etherTypeLLDP))
	conn, err := socket.Socket(unix.AF_PACKET, unix.SOCK_RAW, int(protocol), "lldp", nil)
	if err != nil {
		return nil, fmt.Errorf("listen for LLDP: %w", cause(err))
	}
	l := &Listener{conn: conn, buf: make([]byte, longestFrame)}
	if err := l.start(ifindexes); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// cause returns a system call's error without the name of the call, which tells a user nothing.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func (l *Listener) start(ifindexes []int) error {
	// Without this, a member's frames are credited to its bond.
	if err := l.conn.SetsockoptInt(unix.SOL_PACKET, unix.PACKET_ORIGDEV, 1); err != nil {
		return fmt.Errorf("listen for LLDP: %w", cause(err))
	}
	for _, ifindex := range ifindexes {
		if err := l.Add(ifindex); err != nil {
			return err
		}
	}
	return nil
}

// Add listens on one more interface. It may be called while Next waits, and
// again for the same interface. One that does not exist gives unix.ENODEV.
func (l *Listener) Add(ifindex int) error {
	group := unix.PacketMreq{Ifindex: int32(ifindex), Type: unix.PACKET_MR_MULTICAST, Alen: uint16(len(nearestBridge))}
	copy(group.Address[:], nearestBridge)
	if err := l.conn.SetsockoptPacketMreq(unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &group); err != nil {
		return fmt.Errorf("listen for LLDP on interface %d: %w", ifindex, cause(err))
	}
	l.wanted.Store(ifindex, true)
	return nil
}

// Next waits for a sound frame; switches usually send one every 30 seconds. It
// fails with the context's error, or with os.ErrClosed after Close.
func (l *Listener) Next(ctx context.Context) (Heard, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	for {
		size, sender, err := l.conn.Recvfrom(ctx, l.buf, 0)
		switch {
		case l.closed.Load():
			return Heard{}, os.ErrClosed
		case err != nil:
			return Heard{}, cmp.Or(ctx.Err(), fmt.Errorf("listen for LLDP: %w", cause(err)))
		}
		if heard, ok := l.accept(l.buf[:size], sender); ok {
			return heard, nil
		}
	}
}

// accept decodes a frame, if it is sound and comes from the far end of a wanted interface's cable.
func (l *Listener) accept(frame []byte, sender unix.Sockaddr) (Heard, bool) {
	from, ok := sender.(*unix.SockaddrLinklayer)
	// The kernel marks a frame of a VLAN that the host lacks as meant for another host, and not as multicast.
	if !ok || from.Pkttype != unix.PACKET_MULTICAST {
		return Heard{}, false
	}
	_, wanted := l.wanted.Load(from.Ifindex)
	if !wanted || !bytes.HasPrefix(frame, []byte(nearestBridge)) {
		return Heard{}, false
	}
	neighbor, err := Decode(frame)
	return Heard{Neighbor: neighbor, Ifindex: from.Ifindex, Frame: bytes.Clone(frame)}, err == nil
}

// Close leaves the multicast group on every interface, and ends a Next that is waiting.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.conn.Close()
}
