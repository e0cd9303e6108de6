package lldp

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlySoundFramesFromAWantedCableAreAccepted(t *testing.T) {
	var l Listener
	l.wanted.Store(7, true)
	sound := frameFrom("swp0")
	forwarded := append([]byte("\x01\x80\xc2\x00\x00\x00"), sound[6:]...)
	for name, c := range map[string]struct {
		frame      []byte
		ifindex    int
		packetType uint8
		want       bool
	}{
		"from the switch":   {sound, 7, unix.PACKET_MULTICAST, true},
		"another interface": {sound, 8, unix.PACKET_MULTICAST, false},
		"an unknown VLAN":   {sound, 7, unix.PACKET_OTHERHOST, false},
		"forwarded":         {forwarded, 7, unix.PACKET_MULTICAST, false},
		"broken":            {rawFrame(field(1, "\x07broken")), 7, unix.PACKET_MULTICAST, false},
	} {
		t.Run(name, func(t *testing.T) {
			heard, accepted := l.accept(c.frame, &unix.SockaddrLinklayer{Ifindex: c.ifindex, Pkttype: c.packetType})
			equal(t, c.want, accepted)
			if accepted {
				equal(t, Heard{Neighbor: mustDecode(t, sound), Ifindex: 7, Frame: sound}, heard)
			}
		})
	}
}
