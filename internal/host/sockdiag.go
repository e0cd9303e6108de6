package host

import (
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// These are the size of struct inet_diag_req_v2, and the offset of its mask of states.
const (
	sizeofSocketRequest = 56
	socketStatesAt      = 4
)

// These are the size of struct inet_diag_msg, and offsets in it.
const (
	sizeofSocket   = 72
	socketLocalAt  = 8
	socketRemoteAt = 24
	socketLinkAt   = 40
)

// Connections opens a socket of its own, since sock_diag is another netlink protocol and is seldom needed.
func (rtnetlink) Connections() ([]Connection, error) {
	conn, err := nlconn.Dial(unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return listConnections(conn)
}

func listConnections(conn nlconn.Transport) (connections []Connection, err error) {
	collect := splitReply(sizeofSocket, func(socket []byte, _ attrsByType) {
		connections = append(connections, Connection{
			Local:  socketAddr(socket, socketLocalAt),
			Remote: socketAddr(socket, socketRemoteAt),
			Link:   int(nlconn.Uint32(socket[socketLinkAt:])),
		})
	})
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		query := [sizeofSocketRequest]byte{family, unix.IPPROTO_TCP}
		copy(query[socketStatesAt:], nl.Uint32Attr(1<<netlink.TCP_ESTABLISHED))
		request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
		request.AddRawData(query[:])
		if err := conn.Do(request, collect); err != nil {
			return nil, err
		}
	}
	return connections, nil
}

// socketAddr reads one of a socket's addresses. An IPv6 socket that speaks IPv4 gives an IPv4 address.
func socketAddr(socket []byte, offset int) netip.Addr {
	if socket[0] == unix.AF_INET {
		return netip.AddrFrom4([4]byte(socket[offset:]))
	}
	return netip.AddrFrom16([16]byte(socket[offset:])).Unmap()
}
