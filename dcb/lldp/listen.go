package lldp

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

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
	file    *os.File
	raw     syscall.RawConn
	closed  atomic.Bool
	wanted  sync.Map // of interface indexes
	reading sync.Mutex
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
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, etherTypeLLDP))
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, int(protocol))
	if err != nil {
		return nil, fmt.Errorf("listen for LLDP: %w", err)
	}
	l := &Listener{file: os.NewFile(uintptr(fd), "lldp"), buf: make([]byte, 16<<10)}
	if err := l.start(fd, ifindexes); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Listener) start(fd int, ifindexes []int) (err error) {
	if l.raw, err = l.file.SyscallConn(); err != nil {
		return err
	}
	// Without this, a member's frames are credited to its bond.
	if err := unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_ORIGDEV, 1); err != nil {
		return fmt.Errorf("listen for LLDP: %w", err)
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
	var err error
	controlErr := l.raw.Control(func(fd uintptr) {
		err = unix.SetsockoptPacketMreq(int(fd), unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &group)
	})
	if err = errors.Join(controlErr, err); err != nil {
		return fmt.Errorf("listen for LLDP on interface %d: %w", ifindex, err)
	}
	l.wanted.Store(ifindex, true)
	return nil
}

// Next waits for a sound frame; switches usually send one every 30 seconds. It
// fails with the context's error, or with os.ErrClosed after Close.
func (l *Listener) Next(ctx context.Context) (Heard, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	// Deadlines fail only after Close, which the read reports.
	_ = l.file.SetReadDeadline(time.Time{})
	defer context.AfterFunc(ctx, func() { _ = l.file.SetReadDeadline(time.Unix(1, 0)) })()

	for ctx.Err() == nil {
		frame, from, err := l.receive()
		switch {
		case l.closed.Load():
			return Heard{}, os.ErrClosed
		case errors.Is(err, os.ErrDeadlineExceeded):
			// It may come late, from the context of an earlier call.
			_ = l.file.SetReadDeadline(time.Time{})
			continue
		case err != nil:
			return Heard{}, fmt.Errorf("listen for LLDP: %w", err)
		}
		// A frame of a VLAN that the host lacks is for another host.
		_, wanted := l.wanted.Load(from.Ifindex)
		if !wanted || from.Pkttype != unix.PACKET_MULTICAST || !bytes.HasPrefix(frame, []byte(nearestBridge)) {
			continue
		}
		if n, err := Decode(frame); err == nil {
			return Heard{Neighbor: n, Ifindex: from.Ifindex, Frame: bytes.Clone(frame)}, nil
		}
	}
	return Heard{}, ctx.Err()
}

func (l *Listener) receive() (frame []byte, from unix.SockaddrLinklayer, err error) {
	waitErr := l.raw.Read(func(fd uintptr) bool {
		var n int
		var addr unix.Sockaddr
		n, addr, err = unix.Recvfrom(int(fd), l.buf, 0)
		if link, ok := addr.(*unix.SockaddrLinklayer); ok && err == nil {
			frame, from = l.buf[:n], *link
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	if waitErr != nil {
		return nil, from, waitErr
	}
	return frame, from, err
}

// Close leaves the multicast group on every interface, and ends a Next that is waiting.
func (l *Listener) Close() error {
	l.closed.Store(true)
	return l.file.Close()
}
