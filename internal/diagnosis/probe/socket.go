package probe

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"os"
	"time"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"
)

// ErrPermission means that neither kind of ICMP socket may be opened.
var ErrPermission = errors.New(
	"sending ICMP needs root, CAP_NET_RAW, or a group in the sysctl net.ipv4.ping_group_range")

// An icmpSocket is connected to one address, so the kernel sorts out whose replies and errors are whose.
type icmpSocket struct {
	conn   *socket.Conn
	family family
	raw    bool // It is a raw socket, and not a ping socket.
	token  token
	buffer []byte
}

// dial binds to the interface as well as the address, since RDMA traffic can only use its own port.
func dial(ctx context.Context, from Source, to netip.Addr) (*icmpSocket, error) {
	s := &icmpSocket{family: familyOf(to), buffer: make([]byte, maxIPHeader+echoSize)}
	_, _ = rand.Read(s.token[:]) // It never fails.
	var err error
	s.conn, err = socket.Socket(s.family.domain, unix.SOCK_DGRAM, s.family.protocol, "icmp", nil)
	if err != nil {
		s.raw = true
		s.conn, err = socket.Socket(s.family.domain, unix.SOCK_RAW, s.family.protocol, "icmp", nil)
	}
	if errors.Is(err, os.ErrPermission) {
		return nil, ErrPermission
	}
	if err != nil {
		return nil, err
	}
	f := s.family
	err = errors.Join(
		s.conn.SetsockoptString(unix.SOL_SOCKET, unix.SO_BINDTODEVICE, from.Interface),
		// This sets Don't Fragment, and ignores the cached path MTU.
		s.conn.SetsockoptInt(f.level, f.mtuDiscover, unix.IP_PMTUDISC_PROBE),
		s.conn.SetsockoptInt(f.level, f.receiveToS, 1),
		s.conn.SetsockoptInt(f.level, f.receiveErrors, 1),
		s.conn.SetsockoptInt(f.level, f.fragmentSize, 1),
		s.conn.Bind(sockaddr(from.Address, from.Index)),
	)
	if err == nil {
		_, err = s.conn.Connect(ctx, sockaddr(to, from.Index))
	}
	if err != nil {
		_ = s.conn.Close()
		return nil, err
	}
	return s, nil
}

func sockaddr(a netip.Addr, ifindex int) unix.Sockaddr {
	if a.Is4() {
		return &unix.SockaddrInet4{Addr: a.As4()}
	}
	return &unix.SockaddrInet6{Addr: a.As16(), ZoneId: uint32(ifindex)}
}

// echo sends one request and waits for the answer to it, or to an earlier one just like it.
func (s *icmpSocket) echo(ctx context.Context, r request, wait time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_, _ = s.conn.GetsockoptInt(unix.SOL_SOCKET, unix.SO_ERROR) // This clears a late error, which would fail the send.
	if err := errors.Join(
		s.conn.SetsockoptInt(s.family.level, s.family.tos, int(r.tos)),
		// The socket's priority picks the VLAN's PCP.
		s.conn.SetsockoptInt(unix.SOL_SOCKET, unix.SO_PRIORITY, int(r.tos.SocketPriority())),
	); err != nil {
		return answer{}, err
	}
	packet, err := s.family.encode(s.token, r)
	if err != nil {
		return answer{}, err
	}
	sent := time.Now()
	switch _, err := s.conn.WriteContext(ctx, packet); {
	case errors.Is(err, unix.EMSGSIZE):
		return answer{outcome: tooBig}, nil
	case errors.Is(err, unix.ENOBUFS) || ctx.Err() != nil: // It was dropped here, and counts as any other loss.
	case err != nil:
		return answer{outcome: refused, why: err.Error()}, nil
	}
	for ctx.Err() == nil {
		if a, ours := s.receive(ctx, r); ours {
			a.rtt = time.Since(sent)
			return a, nil
		}
	}
	return answer{outcome: lost}, nil
}

// controlSize is room for the control messages of one packet.
const controlSize = 256

// receive reads one packet or ICMP error, and reports whether it answers r.
func (s *icmpSocket) receive(ctx context.Context, r request) (a answer, ours bool) {
	control := make([]byte, controlSize)
	n, controlLen, _, _, err := s.conn.Recvmsg(ctx, s.buffer, control, 0)
	if err == nil {
		return s.family.decodeControl(control[:controlLen]), s.family.isReply(s.icmpPart(s.buffer[:n]), s.token, r)
	}
	// An ICMP error fails one read, and leaves its details in the error queue.
	for ctx.Err() == nil {
		n, controlLen, err := s.readErrorQueue(control)
		if err != nil {
			break
		}
		if hasSizeOf(s.buffer[:n], r) {
			return s.family.decodeControl(control[:controlLen]), true
		}
	}
	return answer{}, false
}

// icmpPart drops the IP header, which only a raw IPv4 socket is given.
func (s *icmpSocket) icmpPart(packet []byte) []byte {
	if !s.raw || s.family.domain != unix.AF_INET || len(packet) == 0 {
		return packet
	}
	headerSize := int(packet[0]&0xf) * 4
	return packet[min(len(packet), headerSize):]
}

// readErrorQueue takes one ICMP error without waiting. The buffer gets the request that the error quotes.
func (s *icmpSocket) readErrorQueue(control []byte) (n, controlLen int, err error) {
	raw, err := s.conn.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	closed := raw.Control(func(fd uintptr) {
		n, controlLen, _, _, err = unix.Recvmsg(int(fd), s.buffer, control, unix.MSG_ERRQUEUE|unix.MSG_DONTWAIT)
	})
	return n, controlLen, errors.Join(closed, err)
}
