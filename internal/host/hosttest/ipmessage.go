package hosttest

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/nlconn"
)

const (
	rtaNexthopID    = 30
	groupMemberSize = 8
)

func familyOf(addr netip.Addr) byte {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func number(n int) []byte { return nl.Uint32Attr(uint32(n)) }

func attr(kind int, value []byte) []byte { return nl.NewRtAttr(kind, value).Serialize() }

// encode gives the entry as the kernel dumps it.
func (e entry) encode() []byte {
	address, bits := e.prefix.Addr(), byte(e.prefix.Bits())
	switch e.kind {
	case host.EntryAddress:
		header := []byte{familyOf(address), bits, unix.IFA_F_PERMANENT, unix.RT_SCOPE_UNIVERSE}
		return slices.Concat(header, number(e.link), attr(unix.IFA_ADDRESS, address.AsSlice()))
	case host.EntryNeighbour:
		header := slices.Concat([]byte{familyOf(e.gateway), 0, 0, 0}, number(e.link),
			nl.Uint16Attr(unix.NUD_PERMANENT), []byte{0, unix.RTN_UNICAST})
		return slices.Concat(header, attr(unix.NDA_DST, e.gateway.AsSlice()), attr(unix.NDA_LLADDR, e.mac))
	case host.EntryNexthop:
		header := []byte{familyOf(e.gateway), unix.RT_SCOPE_LINK, unix.SizeofNhmsg - 1: 0}
		return slices.Concat(header, attr(unix.NHA_ID, nl.Uint32Attr(e.id)),
			attr(unix.NHA_OIF, number(e.link)), attr(unix.NHA_GATEWAY, e.gateway.AsSlice()))
	case host.EntryGroup:
		var members []byte
		for _, id := range e.members {
			members = slices.Concat(members, nl.Uint32Attr(id), number(0))
		}
		header := make([]byte, unix.SizeofNhmsg)
		return slices.Concat(header, attr(unix.NHA_ID, nl.Uint32Attr(e.id)), attr(unix.NHA_GROUP, members))
	}
	header := []byte{familyOf(address), bits, 5: byte(e.protocol), 7: unix.RTN_UNICAST, unix.SizeofRtMsg - 1: 0}
	route := slices.Concat(header, attr(unix.RTA_TABLE, number(e.table)), attr(unix.RTA_DST, address.AsSlice()))
	if e.id != 0 {
		return slices.Concat(route, attr(rtaNexthopID, nl.Uint32Attr(e.id)))
	}
	return slices.Concat(route, attr(unix.RTA_OIF, number(e.link)), attr(unix.RTA_GATEWAY, e.gateway.AsSlice()))
}

// decodeEntry is the reverse of encode.
func decodeEntry(kind host.EntryKind, message []byte) entry {
	e := entry{kind: kind}
	attrsAfter := func(headerSize int) map[uint16][]byte { return maps.Collect(nlconn.Attrs(message[headerSize:])) }
	switch kind {
	case host.EntryAddress:
		e.link = int(nlconn.Uint32(message[4:]))
		e.prefix = netip.PrefixFrom(addrOf(attrsAfter(unix.SizeofIfAddrmsg)[unix.IFA_ADDRESS]), int(message[1]))
	case host.EntryNeighbour:
		attrs := attrsAfter(unix.SizeofNdMsg)
		e.link = int(nlconn.Uint32(message[4:]))
		e.gateway, e.mac = addrOf(attrs[unix.NDA_DST]), slices.Clone(attrs[unix.NDA_LLADDR])
	case host.EntryNexthop, host.EntryGroup:
		attrs := attrsAfter(unix.SizeofNhmsg)
		e.id = nlconn.Uint32(attrs[unix.NHA_ID])
		e.link, e.gateway = int(nlconn.Uint32(attrs[unix.NHA_OIF])), addrOf(attrs[unix.NHA_GATEWAY])
		for member := range slices.Chunk(attrs[unix.NHA_GROUP], groupMemberSize) {
			e.members = append(e.members, nlconn.Uint32(member))
		}
	case host.EntryRoute:
		attrs := attrsAfter(unix.SizeofRtMsg)
		e.prefix = netip.PrefixFrom(addrOf(attrs[unix.RTA_DST]), int(message[1]))
		e.table, e.protocol = int(nlconn.Uint32(attrs[unix.RTA_TABLE])), host.Protocol(message[5])
		e.link, e.gateway = int(nlconn.Uint32(attrs[unix.RTA_OIF])), addrOf(attrs[unix.RTA_GATEWAY])
		e.id = nlconn.Uint32(attrs[rtaNexthopID])
	}
	return e
}

func addrOf(value []byte) netip.Addr {
	addr, _ := netip.AddrFromSlice(value)
	return addr
}
