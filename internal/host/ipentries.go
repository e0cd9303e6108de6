package host

import (
	"errors"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// An EntryKind names one of the kernel's tables of IP configuration. The values are stored in files.
type EntryKind string

// The kinds of entry that the kernel drops when a netdev goes down.
const (
	EntryAddress   EntryKind = "address" // IPv6 only, since the kernel keeps IPv4 addresses
	EntryNeighbour EntryKind = "neighbour"
	EntryProxy     EntryKind = "proxy"
	EntryNexthop   EntryKind = "nexthop"
	EntryGroup     EntryKind = "nexthop-group"
	EntryRoute     EntryKind = "route"
)

// A Protocol is an RTPROT value, which says who made a route, a nexthop or a neighbour.
type Protocol uint8

// An EntryQuery selects entries of one kind.
type EntryQuery struct {
	Kind     EntryKind
	Link     int      // a netdev's index, or 0 for all; nexthop groups have none
	Protocol Protocol // for routes only; 0 selects all
}

// An AddMode says what to do about an entry that has the same key as a new one.
type AddMode int

// The modes have the values of netlink's flags.
const (
	AddExclusive AddMode = unix.NLM_F_CREATE | unix.NLM_F_EXCL
	AddFirst     AddMode = unix.NLM_F_CREATE
	AddLast      AddMode = unix.NLM_F_CREATE | unix.NLM_F_APPEND
	AddOrUpdate  AddMode = unix.NLM_F_CREATE | unix.NLM_F_REPLACE
)

// IPEntries reads and adds IP configuration as rtnetlink messages, so that no attribute is lost in translation.
type IPEntries interface {
	// DumpEntries calls each with the payload of every message. A payload is valid only during that call.
	DumpEntries(query EntryQuery, each func(message []byte) error) error
	AddEntry(kind EntryKind, mode AddMode, message []byte) error
}

func (r rtnetlink) DumpEntries(query EntryQuery, each func(message []byte) error) error {
	err := r.conn.Do(query.request(), each)
	if errors.Is(err, unix.EOPNOTSUPP) && query.Kind == EntryNexthop {
		return nil // Linux has nexthop objects only since 5.3.
	}
	return err
}

// request builds a dump with the filters that the kernel applies under strict checking.
func (q EntryQuery) request() *nl.NetlinkRequest {
	format := entryFormats[q.Kind]
	header := make([]byte, format.headerSize)
	var filter []byte
	switch q.Kind {
	case EntryAddress:
		header[0] = unix.AF_INET6
		copy(header[addressLinkAt:], nl.Uint32Attr(uint32(q.Link)))
	case EntryNeighbour:
		filter = linkAttr(unix.NDA_IFINDEX, q.Link)
	case EntryProxy:
		header[neighbourFlagsAt] = unix.NTF_PROXY
		filter = linkAttr(unix.NDA_IFINDEX, q.Link)
	case EntryNexthop:
		filter = linkAttr(unix.NHA_OIF, q.Link)
	case EntryGroup:
		filter = appendAttr(nil, unix.NHA_GROUPS, nil)
	case EntryRoute:
		header[routeProtocolAt] = byte(q.Protocol)
		filter = linkAttr(unix.RTA_OIF, q.Link)
	}
	request := nl.NewNetlinkRequest(format.get, unix.NLM_F_DUMP)
	request.AddRawData(append(header, filter...))
	return request
}

func (r rtnetlink) AddEntry(kind EntryKind, mode AddMode, message []byte) error {
	request := nl.NewNetlinkRequest(entryFormats[kind].add, int(mode)|unix.NLM_F_ACK)
	request.AddRawData(message)
	return r.conn.Do(request, nil)
}
