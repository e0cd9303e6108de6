package host

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// These are offsets in struct ndmsg.
const (
	neighbourLinkAt  = 4
	neighbourStateAt = 8
	neighbourFlagsAt = 10
)

// ndaProtocol is NDA_PROTOCOL, which says who made a neighbour.
const ndaProtocol = 12

// A neighbourMessage is the payload of RTM_NEWNEIGH.
type neighbourMessage struct {
	Neighbour
	link     int
	state    uint16
	flags    uint8
	protocol Protocol
}

func parseNeighbour(header []byte, attrs attrsByType) neighbourMessage {
	return neighbourMessage{
		Neighbour: Neighbour{IP: addrOf(attrs[unix.NDA_DST]), Address: slices.Clone(attrs[unix.NDA_LLADDR])},
		link:      int(nlconn.Uint32(header[neighbourLinkAt:])),
		state:     nlconn.Uint16(header[neighbourStateAt:]),
		flags:     header[neighbourFlagsAt],
		protocol:  Protocol(nlconn.Uint8(attrs[ndaProtocol])),
	}
}

func decodeNeighbour(header, attrs []byte) []ipEntry {
	n := parseNeighbour(header, indexAttrs(attrs))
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
		learned: !lasting && !ofDaemon,
		key:     n.IP.String(),
		hops:    []hop{{link: n.link}},
		details: wordIf(len(n.Address) > 0, "lladdr", n.Address),
	}}
}
