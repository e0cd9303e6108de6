package host

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An ipEntry is an address, a neighbour, a nexthop object or a route, decoded as far as restoring it needs.
type ipEntry struct {
	kind    EntryKind
	message []byte // the kernel's message, without what the kernel reports but does not accept
	static  bool   // true if neither the kernel nor a daemon made it
	link    int    // the netdev that it was read from

	key     string // what the kernel files it under, in the words of ip(8)
	hops    []hop  // its netdevs, with their gateways
	details string // further words of ip(8)

	address   netip.Addr    // an address itself, or a route's preferred source
	tentative bool          // true of an address whose duplicate address detection is still running
	learned   bool          // true of a neighbour that ARP or NDP made, which is no configuration
	nexthop   nexthopID     // a nexthop object's own id, or the one that a route uses
	members   []groupMember // of a nexthop group
	route     routeHeader
}

// A hop is a netdev, and the gateway on it if there is one.
type hop struct {
	link    int
	gateway netip.Addr
}

// An entryFormat is how rtnetlink carries one kind of entry.
type entryFormat struct {
	get, add   int // message types
	headerSize int
	decode     func(header, attrs []byte) []ipEntry
}

var entryFormats = map[EntryKind]entryFormat{
	EntryAddress:   {unix.RTM_GETADDR, unix.RTM_NEWADDR, unix.SizeofIfAddrmsg, decodeAddress},
	EntryNeighbour: {unix.RTM_GETNEIGH, unix.RTM_NEWNEIGH, unix.SizeofNdMsg, decodeNeighbour},
	EntryProxy:     {unix.RTM_GETNEIGH, unix.RTM_NEWNEIGH, unix.SizeofNdMsg, decodeNeighbour},
	EntryNexthop:   {unix.RTM_GETNEXTHOP, unix.RTM_NEWNEXTHOP, unix.SizeofNhmsg, decodeNexthop},
	EntryGroup:     {unix.RTM_GETNEXTHOP, unix.RTM_NEWNEXTHOP, unix.SizeofNhmsg, decodeNexthop},
	EntryRoute:     {unix.RTM_GETROUTE, unix.RTM_NEWROUTE, unix.SizeofRtMsg, decodeRoute},
}

// decodeEntries reads a message from the kernel, or one that it has itself returned.
// A message of another address family gives no entry, and an IPv6 multipath route gives one for each hop.
func decodeEntries(kind EntryKind, message []byte) ([]ipEntry, error) {
	format, known := entryFormats[kind]
	if !known {
		return nil, fmt.Errorf("%.40q is not a known kind of IP configuration", kind)
	}
	if len(message) < format.headerSize {
		return nil, fmt.Errorf("a %s message is cut short", kind)
	}
	entries := format.decode(slices.Clone(message[:format.headerSize]), message[format.headerSize:])
	for i := range entries {
		entries[i].kind = kind
	}
	return entries, nil
}

// handMade reports whether ip(8) or a network manager's static configuration uses the protocol.
// ip(8) gives nexthops and neighbours none.
func (p Protocol) handMade() bool {
	return p == unix.RTPROT_UNSPEC || p == unix.RTPROT_BOOT || p == unix.RTPROT_STATIC
}

// slot is the entry's place in the kernel's tables. Only routes can share one.
func (e ipEntry) slot() string {
	switch e.kind {
	case EntryRoute:
		return "route " + e.key
	case EntryNexthop, EntryGroup:
		return "nexthop " + e.key
	default:
		return fmt.Sprint(e.kind, " ", e.key, e.hops)
	}
}

// identity tells an entry from the others in its slot.
func (e ipEntry) identity() string {
	if e.kind != EntryRoute {
		return e.slot()
	}
	return fmt.Sprint(e.slot(), e.hops, e.nexthop)
}

func (e ipEntry) leavesBy(link int) bool {
	return slices.ContainsFunc(e.hops, func(h hop) bool { return h.link == link })
}

// describe words the entry as ip(8) takes it.
func (e ipEntry) describe(nameOf func(link int) string) string {
	object := string(e.kind)
	switch e.kind {
	case EntryProxy:
		object = "neighbour proxy"
	case EntryGroup:
		object = "nexthop"
	}
	words := []string{object, e.key, e.details}
	for _, h := range e.hops {
		if len(e.hops) > 1 {
			words = append(words, "nexthop")
		}
		if h.gateway.IsValid() {
			words = append(words, "via", h.gateway.String())
		}
		words = append(words, "dev", nameOf(h.link))
	}
	return joinWords(words...)
}

// joinWords joins the words that are not empty.
func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// wordIf gives a keyword of ip(8) and its value, or nothing if the value is not worth showing.
func wordIf[T any](shown bool, keyword string, value T) string {
	if !shown {
		return ""
	}
	return fmt.Sprint(keyword, " ", value)
}
