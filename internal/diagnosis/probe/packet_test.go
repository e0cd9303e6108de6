package probe

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"
)

// controlMessage lays a control message out as the kernel does.
func controlMessage(level, kind int32, data []byte) []byte {
	header := unix.Cmsghdr{Level: level, Type: kind}
	header.SetLen(unix.CmsgLen(len(data)))
	message := make([]byte, unix.CmsgSpace(len(data)))
	_, _ = binary.Encode(message, binary.NativeEndian, header) // It fits.
	copy(message[unix.CmsgLen(0):], data)
	return message
}

func extendedError(errno unix.Errno, origin uint8, sender any) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, unix.SockExtendedErr{Errno: uint32(errno), Origin: origin})
	data, _ = binary.Append(data, binary.NativeEndian, sender)
	return data
}

func TestDecodeControl(t *testing.T) {
	v4, v6 := netip.MustParseAddr("192.0.2.254"), netip.MustParseAddr("2001:db8::fe")
	tooLong := extendedError(unix.EMSGSIZE, unix.SO_EE_ORIGIN_ICMP, unix.RawSockaddrInet4{Addr: v4.As4()})
	noRoute := extendedError(unix.EHOSTUNREACH, unix.SO_EE_ORIGIN_ICMP6, unix.RawSockaddrInet6{Addr: v6.As16()})
	word := binary.NativeEndian.AppendUint32(nil, 106)
	for _, c := range []struct {
		router  netip.Addr
		control []byte
		want    answer
	}{
		{v4, controlMessage(unix.SOL_IP, unix.IP_TOS, []byte{106}), answer{outcome: echoed, tos: 106}},
		{v6, controlMessage(unix.SOL_IPV6, unix.IPV6_TCLASS, word), answer{outcome: echoed, tos: 106}},
		{v4, controlMessage(unix.SOL_SOCKET, unix.IP_TOS, word), answer{outcome: echoed}},
		{v4, controlMessage(unix.SOL_IP, unix.IP_RECVFRAGSIZE, word), answer{outcome: fragmented}},
		{v4, controlMessage(unix.SOL_IP, unix.IP_RECVERR, tooLong), answer{outcome: tooBig, router: v4}},
		{v4, controlMessage(unix.SOL_IP, unix.IP_RECVERR, word), answer{outcome: lost}},
		{
			v6, controlMessage(unix.SOL_IPV6, unix.IPV6_RECVERR, noRoute),
			answer{outcome: refused, router: v6, why: "no route to host"},
		},
	} {
		if got := familyOf(c.router).decodeControl(c.control); got != c.want {
			t.Errorf("% x gives %+v, want %+v", c.control, got, c.want)
		}
	}
}

// A pair of Unix sockets stands in for the network.
func TestReceiveSkipsTheIPHeaderOnlyOnARawSocket(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[1])
	conn, err := socket.New(pair[0], "test")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	s := icmpSocket{conn: conn, family: familyOf(netip.IPv4Unspecified()), buffer: make([]byte, maxIPHeader+echoSize)}
	asked := request{smallPacket, 106}
	reply, _ := s.family.encode(s.token, asked)
	reply[0] = s.family.reply
	withHeader := slices.Concat([]byte{0x45}, make([]byte, 19), reply)
	for _, c := range []struct {
		raw    bool
		packet []byte
		ours   bool
	}{{false, reply, true}, {true, withHeader, true}, {false, withHeader, false}} {
		s.raw = c.raw
		if _, err := unix.Write(pair[1], c.packet); err != nil {
			t.Fatal(err)
		}
		if _, ours := s.receive(t.Context(), asked); ours != c.ours {
			t.Errorf("with raw %t, % x is ours: %t", c.raw, c.packet, ours)
		}
	}
}
