package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// These are offsets in struct nhmsg.
const (
	nexthopScopeAt    = 1
	nexthopProtocolAt = 2
	nexthopFlagsAt    = 4
)

// NHA_RES_GROUP describes a resilient group. NHA_RES_GROUP_BUCKETS and the two timers after it can be set.
const (
	nhaResilientGroup     = 12
	firstResilientSetting = 1
	lastResilientSetting  = 3
)

// A nexthopID names a nexthop object. 0 is none.
type nexthopID uint32

// A groupMember is a struct nexthop_grp: an id and a weight.
type groupMember [8]byte

func (m groupMember) id() nexthopID { return nexthopID(nlconn.Uint32(m[:])) }

func (m groupMember) String() string {
	// The kernel stores one less than the weight, with the low byte first.
	weight := int(m[5])<<8 + int(m[4]) + 1
	if weight == 1 {
		return fmt.Sprint(m.id())
	}
	return fmt.Sprintf("%d,%d", m.id(), weight)
}

// decodeNexthop keeps only the attributes that it knows, since the kernel refuses a nexthop with any other.
func decodeNexthop(header, attrs []byte) []ipEntry {
	header[nexthopScopeAt] = 0
	copy(header[nexthopFlagsAt:], nl.Uint32Attr(nlconn.Uint32(header[nexthopFlagsAt:])&unix.RTNH_F_ONLINK))
	e := ipEntry{message: header, static: Protocol(header[nexthopProtocolAt]).handMade()}
	var next hop
	for kind, value := range nlconn.Attrs(attrs) {
		switch kind {
		case unix.NHA_ID:
			e.nexthop = nexthopID(nlconn.Uint32(value))
		case unix.NHA_OIF:
			next.link = int(nlconn.Uint32(value))
		case unix.NHA_GATEWAY:
			next.gateway = addrOf(value)
		case unix.NHA_GROUP:
			e.members = decodeMembers(value)
		case unix.NHA_GROUP_TYPE, unix.NHA_ENCAP_TYPE: // These are kept as they are.
		case unix.NHA_ENCAP:
			kind |= unix.NLA_F_NESTED
		case nhaResilientGroup:
			kind |= unix.NLA_F_NESTED
			value = resilientSettings(value)
		default:
			continue
		}
		e.message = appendAttr(e.message, kind, value)
	}
	e.key = fmt.Sprint("id ", e.nexthop)
	e.details = wordIf(e.members != nil, "group", describeMembers(e.members))
	if next.link != 0 {
		e.hops = []hop{next}
	}
	return []ipEntry{e}
}

func decodeMembers(value []byte) (members []groupMember) {
	const size = len(groupMember{})
	for ; len(value) >= size; value = value[size:] {
		members = append(members, groupMember(value))
	}
	return members
}

func describeMembers(members []groupMember) string {
	var words []string
	for _, member := range members {
		words = append(words, member.String())
	}
	return strings.Join(words, "/")
}

// resilientSettings keeps those attributes of a resilient group that can be set.
func resilientSettings(attrs []byte) (settings []byte) {
	for kind, value := range nlconn.Attrs(attrs) {
		if kind >= firstResilientSetting && kind <= lastResilientSetting {
			settings = appendAttr(settings, kind, value)
		}
	}
	return settings
}

// messageWithMembers returns a group's message with another list of members.
func (e ipEntry) messageWithMembers(members []groupMember) []byte {
	message := slices.Clone(e.message[:unix.SizeofNhmsg])
	for kind, value := range nlconn.Attrs(e.message[unix.SizeofNhmsg:]) {
		switch kind {
		case unix.NHA_GROUP:
			value = nil
			for _, member := range members {
				value = append(value, member[:]...)
			}
		case nhaResilientGroup:
			kind |= unix.NLA_F_NESTED
		}
		message = appendAttr(message, kind, value)
	}
	return message
}
