package host

import (
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// Offsets in struct ndmsg.
const (
	neighbourLinkAt  = 4
	neighbourStateAt = 8
	neighbourFlagsAt = 10
)

const ndaProtocol = 12

// A neighbourMessage is the payload of RTM_NEWNEIGH.
type neighbourMessage struct {
	Neighbour
	link     int
	state    uint16
	flags    uint8
	protocol Protocol
}

func parseNeighbour(header, attrs []byte) neighbourMessage {
	n := neighbourMessage{
		link:  int(nlconn.Uint32(header[neighbourLinkAt:])),
		state: nlconn.Uint16(header[neighbourStateAt:]),
		flags: header[neighbourFlagsAt],
	}
	for kind, value := range nlconn.Attrs(attrs) {
		switch kind {
		case unix.NDA_DST:
			n.IP, _ = netip.AddrFromSlice(value)
		case unix.NDA_LLADDR:
			n.Address = net.HardwareAddr(slices.Clone(value))
		case ndaProtocol:
			n.protocol = Protocol(nlconn.Uint8(value))
		}
	}
	return n
}

func decodeNeighbour(header, attrs []byte) []ipEntry {
	n := parseNeighbour(header, attrs)
	if !n.IP.IsValid() {
		return nil
	}
	header[neighbourFlagsAt] &= unix.NTF_ROUTER | unix.NTF_PROXY
	message := header
	for kind, value := range nlconn.Attrs(attrs) {
		if kind == unix.NDA_DST || kind == unix.NDA_LLADDR || kind == ndaProtocol {
			message = appendAttr(message, kind, value)
		}
	}
	lasting := n.state&unix.NUD_PERMANENT != 0 || n.flags&unix.NTF_PROXY != 0
	ofDaemon := n.flags&unix.NTF_EXT_LEARNED != 0 || !n.protocol.handMade()
	return []ipEntry{{
		message: message,
		static:  lasting && !ofDaemon,
		cached:  !lasting && !ofDaemon,
		key:     n.IP.String(),
		hops:    []hop{{link: n.link}},
		details: wordIf(len(n.Address) > 0, "lladdr", n.Address),
	}}
}
