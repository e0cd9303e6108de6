package host

import (
	"errors"
	"maps"
	"net/netip"

	"github.com/vishvananda/netlink/nl"

	"github.com/roce-host/roce-host/internal/nlconn"
)

var errCutShort = errors.New("a netlink message is cut short")

// attrsByType has the values of a netlink message's attributes. One that the message lacks is nil, and reads as zero.
type attrsByType map[uint16][]byte

func indexAttrs(attrs []byte) attrsByType { return maps.Collect(nlconn.Attrs(attrs)) }

// number reads an attribute of 32 bits.
func (a attrsByType) number(kind uint16) int { return int(nlconn.Uint32(a[kind])) }

// linkAttr encodes the attribute that limits a request to one netdev. For the index 0 there is none.
func linkAttr(kind uint16, index int) []byte {
	if index == 0 {
		return nil
	}
	return appendAttr(nil, kind, nl.Uint32Attr(uint32(index)))
}

func appendAttr(message []byte, kind uint16, value []byte) []byte {
	return append(message, nl.NewRtAttr(int(kind), value).Serialize()...)
}

// addrOf gives the zero Addr for a value that is no IP address.
func addrOf(value []byte) netip.Addr {
	addr, _ := netip.AddrFromSlice(value)
	return addr
}
