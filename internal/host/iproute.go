package host

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// These are offsets in struct rtmsg.
const (
	routeLengthAt       = 1
	routeSourceLengthAt = 2
	routeTOSAt          = 3
	routeTableAt        = 4
	routeProtocolAt     = 5
	routeTypeAt         = 7
	routeFlagsAt        = 8
)

// These are offsets in struct rtnexthop.
const (
	hopFlagsAt = 2
	hopLinkAt  = 4
)

// rtaNexthopID is RTA_NH_ID, which names the nexthop object of a route.
const rtaNexthopID = 30

// staticProtocols are those of routes that no daemon will put back: ip(8)'s default, and network managers'.
var staticProtocols = []Protocol{unix.RTPROT_BOOT, unix.RTPROT_STATIC}

// A routeHeader is what a route says apart from its hops.
type routeHeader struct {
	to, from netip.Prefix
	tos      uint8
	table    uint32
	metric   uint32
	protocol Protocol
	unicast  bool
}

func (r routeHeader) String() string {
	return joinWords(
		r.to.String(),
		wordIf(r.from.Bits() > 0, "from", r.from),
		wordIf(r.tos != 0, "tos", fmt.Sprintf("%#x", r.tos)),
		wordIf(r.table != unix.RT_TABLE_MAIN, "table", r.table),
		wordIf(r.metric != 0, "metric", r.metric),
	)
}

// gateway reads the gateway of a route or of one hop. RTA_VIA holds one of the other address family, after the
// number of that family.
func (a attrsByType) gateway() netip.Addr {
	if via := a[unix.RTA_VIA]; len(via) > 2 {
		return addrOf(via[2:])
	}
	return addrOf(a[unix.RTA_GATEWAY])
}

// hops lists a route's next hops. There is at least one.
func (a attrsByType) hops() (hops []hop) {
	multipath := splitMultipath(a[unix.RTA_MULTIPATH])
	if multipath == nil {
		return []hop{{a.number(unix.RTA_OIF), a.gateway()}}
	}
	for _, one := range multipath {
		hops = append(hops, parseHop(one))
	}
	return hops
}

// parseHop reads a struct rtnexthop with its attributes.
func parseHop(one []byte) hop {
	return hop{int(nlconn.Uint32(one[hopLinkAt:])), indexAttrs(one[unix.SizeofRtNexthop:]).gateway()}
}

// isIPRoute reports whether a header is that of an IPv4 or IPv6 route, and not of an entry in the kernel's cache.
func isIPRoute(header []byte) bool {
	isCached := nlconn.Uint32(header[routeFlagsAt:])&unix.RTM_F_CLONED != 0
	return !isCached && (header[0] == unix.AF_INET || header[0] == unix.AF_INET6)
}

func parseRouteHeader(header []byte, attrs attrsByType) routeHeader {
	unspecified := netip.IPv6Unspecified()
	if header[0] == unix.AF_INET {
		unspecified = netip.IPv4Unspecified()
	}
	return routeHeader{
		to:       netip.PrefixFrom(cmp.Or(addrOf(attrs[unix.RTA_DST]), unspecified), int(header[routeLengthAt])),
		from:     netip.PrefixFrom(addrOf(attrs[unix.RTA_SRC]), int(header[routeSourceLengthAt])),
		tos:      header[routeTOSAt],
		table:    cmp.Or(nlconn.Uint32(attrs[unix.RTA_TABLE]), uint32(header[routeTableAt])),
		metric:   nlconn.Uint32(attrs[unix.RTA_PRIORITY]),
		protocol: Protocol(header[routeProtocolAt]),
		unicast:  header[routeTypeAt] == unix.RTN_UNICAST,
	}
}

func decodeRoute(header, rawAttrs []byte) []ipEntry {
	if !isIPRoute(header) {
		return nil
	}
	attrs := indexAttrs(rawAttrs)
	e := ipEntry{
		route:   parseRouteHeader(header, attrs),
		address: addrOf(attrs[unix.RTA_PREFSRC]),
		nexthop: nexthopID(nlconn.Uint32(attrs[rtaNexthopID])),
	}
	e.key = e.route.String()
	e.static = slices.Contains(staticProtocols, e.route.protocol)
	e.details = joinWords(wordIf(e.address.IsValid(), "src", e.address), wordIf(e.nexthop != 0, "nhid", e.nexthop))
	e.message = routeRequest(header, attrs)

	multipath := splitMultipath(attrs[unix.RTA_MULTIPATH])
	switch {
	case e.nexthop != 0:
		return []ipEntry{e}
	case multipath == nil:
		e.hops = attrs.hops()
		return []ipEntry{e}
	case header[0] == unix.AF_INET:
		return []ipEntry{e.withMultipath(multipath...)}
	}
	// In IPv6 each hop is a route of its own, which joins its siblings when it is added.
	var siblings []ipEntry
	for _, one := range multipath {
		siblings = append(siblings, e.withMultipath(one))
	}
	return siblings
}

// routeRequest turns what the kernel reports of a route into what it accepts, leaving RTA_MULTIPATH out.
func routeRequest(header []byte, reported attrsByType) []byte {
	attrs := maps.Clone(reported)
	flags := nlconn.Uint32(header[routeFlagsAt:]) & unix.RTNH_F_ONLINK
	if attrs.number(rtaNexthopID) != 0 {
		// The kernel spells out a nexthop object for older programs, but refuses to be told both.
		flags = 0
		spelledOut := []uint16{unix.RTA_OIF, unix.RTA_GATEWAY, unix.RTA_VIA, unix.RTA_ENCAP, unix.RTA_ENCAP_TYPE}
		maps.DeleteFunc(attrs, func(kind uint16, _ []byte) bool { return slices.Contains(spelledOut, kind) })
	}
	if seconds := secondsToExpiry(attrs[unix.RTA_CACHEINFO]); seconds > 0 {
		attrs[unix.RTA_EXPIRES] = nl.Uint32Attr(seconds)
	}
	delete(attrs, unix.RTA_CACHEINFO)
	delete(attrs, unix.RTA_MULTIPATH)

	message := slices.Concat(header[:routeFlagsAt], nl.Uint32Attr(flags))
	for _, kind := range slices.Sorted(maps.Keys(attrs)) {
		message = appendAttr(message, kind, attrs[kind])
	}
	return message
}

// secondsToExpiry reads a struct rta_cacheinfo. It gives 0 for a route that never expires.
func secondsToExpiry(cacheInfo []byte) uint32 {
	const expiresAt, ticksPerSecond = 8, 100
	ticks := int32(nlconn.Uint32(cacheInfo[min(expiresAt, len(cacheInfo)):]))
	if ticks == 0 {
		return 0
	}
	return uint32(max(ticks/ticksPerSecond, 1))
}

// splitMultipath copies each struct rtnexthop with its attributes, and clears the flags that report its state.
func splitMultipath(value []byte) (hops [][]byte) {
	for len(value) >= unix.SizeofRtNexthop {
		size := int(nlconn.Uint16(value))
		if size < unix.SizeofRtNexthop || size > len(value) || size%unix.RTNH_ALIGNTO != 0 {
			break
		}
		one := slices.Clone(value[:size])
		one[hopFlagsAt] &= unix.RTNH_F_ONLINK
		hops = append(hops, one)
		value = value[size:]
	}
	return hops
}

// withMultipath completes a route that has no hops yet.
func (e ipEntry) withMultipath(multipath ...[]byte) ipEntry {
	for _, one := range multipath {
		e.hops = append(e.hops, parseHop(one))
	}
	e.message = appendAttr(slices.Clone(e.message), unix.RTA_MULTIPATH, slices.Concat(multipath...))
	return e
}
