package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/nlconn"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// rtnetlink decodes links itself: netlink.LinkList leaves out the MTU limits,
// and has the driver ask its firmware about every VF.
type rtnetlink struct{ conn *nlconn.Conn }

func linkRequest(kind, flags, index int) *nl.NetlinkRequest {
	request := nl.NewNetlinkRequest(kind, flags)
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(index)
	request.AddData(header)
	return request
}

func (r rtnetlink) read(flags, index int) (links []*Link, err error) {
	request := linkRequest(unix.RTM_GETLINK, flags, index)
	const skipStatistics = 1 << 3 // RTEXT_FILTER_SKIP_STATS
	request.AddData(nl.NewRtAttr(unix.IFLA_EXT_MASK, nl.Uint32Attr(skipStatistics)))
	err = r.conn.Do(request, func(payload []byte) error {
		link, err := DecodeLink(payload)
		links = append(links, link)
		return err
	})
	return links, err
}

func (r rtnetlink) List() ([]*Link, error) { return r.read(unix.NLM_F_DUMP, 0) }

func (r rtnetlink) Get(index int) (*Link, error) {
	links, err := r.read(0, index)
	if err != nil {
		return nil, err
	}
	if len(links) != 1 {
		return nil, fmt.Errorf("asked for one link, and got %d", len(links))
	}
	return links[0], nil
}

func (r rtnetlink) SetMTU(index, mtu int) error {
	request := linkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK, index)
	request.AddData(nl.NewRtAttr(unix.IFLA_MTU, nl.Uint32Attr(uint32(mtu))))
	return r.conn.Do(request, nil)
}

// SetEgress changes the given entries, and nothing else of the VLAN.
func (r rtnetlink) SetEgress(index int, entries EgressMap) error {
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	info.AddRtAttr(unix.IFLA_INFO_KIND, nl.ZeroTerminated(string(KindVLAN)))
	table := info.AddRtAttr(unix.IFLA_INFO_DATA, nil).AddRtAttr(unix.IFLA_VLAN_EGRESS_QOS, nil)
	for from, to := range entries {
		table.AddRtAttr(unix.IFLA_VLAN_QOS_MAPPING, binary.NativeEndian.AppendUint32(nl.Uint32Attr(uint32(from)), uint32(to)))
	}
	request := linkRequest(unix.RTM_NEWLINK, unix.NLM_F_ACK, index)
	request.AddData(info)
	return r.conn.Do(request, nil)
}

func (r rtnetlink) SetDown(index int) error {
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index, header.Change = int32(index), unix.IFF_UP
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	request.AddData(header)
	return r.conn.Do(request, nil)
}

func (r rtnetlink) Neighbours(index int) (neighbours []Neighbour, err error) {
	err = r.DumpEntries(EntryQuery{Kind: EntryNeighbour, Link: index}, func(message []byte) error {
		if len(message) < unix.SizeofNdMsg {
			return errors.New("a neighbour message is cut short")
		}
		n := parseNeighbour(message[:unix.SizeofNdMsg], message[unix.SizeofNdMsg:])
		if n.link == index && n.IP.IsValid() && n.state&unix.NUD_NOARP == 0 && len(n.Address) > 0 {
			neighbours = append(neighbours, n.Neighbour)
		}
		return nil
	})
	return neighbours, err
}

// DecodeLink reads the payload of an RTM_NEWLINK or RTM_DELLINK message.
func DecodeLink(payload []byte) (*Link, error) {
	if len(payload) < unix.SizeofIfInfomsg {
		return nil, errors.New("a link message is cut short")
	}
	flags := nlconn.Uint32(payload[8:])
	link := &Link{
		IPoIB:      nlconn.Uint16(payload[2:]) == unix.ARPHRD_INFINIBAND,
		Index:      int(nlconn.Uint32(payload[4:])),
		Up:         flags&unix.IFF_UP != 0,
		HasCarrier: flags&unix.IFF_LOWER_UP != 0,
	}
	parentElsewhere := false
	for kind, value := range nlconn.Attrs(payload[unix.SizeofIfInfomsg:]) {
		switch kind {
		case unix.IFLA_IFNAME:
			link.Name = nlconn.String(value)
		case unix.IFLA_MTU:
			link.MTU = int(nlconn.Uint32(value))
		case unix.IFLA_MIN_MTU:
			link.MinMTU = int(nlconn.Uint32(value))
		case unix.IFLA_MAX_MTU:
			link.MaxMTU = int(nlconn.Uint32(value))
		case unix.IFLA_MASTER:
			link.Master = int(nlconn.Uint32(value))
		case unix.IFLA_LINK:
			link.Parent = int(nlconn.Uint32(value))
		case unix.IFLA_LINK_NETNSID:
			parentElsewhere = true
		case unix.IFLA_ADDRESS:
			link.Address = slices.Clone(value)
		case unix.IFLA_PERM_ADDRESS:
			link.PermanentMAC = slices.Clone(value)
		case unix.IFLA_PHYS_PORT_NAME:
			link.PortName = nlconn.String(value)
		case unix.IFLA_LINKINFO:
			link.decodeInfo(value)
		}
	}
	if parentElsewhere {
		link.Parent = 0
	}
	return link, nil
}

// decodeInfo relies on the kernel putting each kind before its data.
func (l *Link) decodeInfo(info []byte) {
	var masterKind Kind
	for kind, value := range nlconn.Attrs(info) {
		switch {
		case kind == unix.IFLA_INFO_KIND:
			l.Kind = Kind(nlconn.String(value))
		case kind == unix.IFLA_INFO_DATA && l.Kind == KindVLAN:
			l.decodeVLAN(value)
		case kind == unix.IFLA_INFO_SLAVE_KIND:
			masterKind = Kind(nlconn.String(value))
		case kind == unix.IFLA_INFO_SLAVE_DATA && masterKind == KindBond:
			l.decodeMember(value)
		}
	}
}

func (l *Link) decodeVLAN(data []byte) {
	l.Egress = EgressMap{}
	for kind, value := range nlconn.Attrs(data) {
		switch kind {
		case unix.IFLA_VLAN_ID:
			l.VLAN = policy.VLANID(nlconn.Uint16(value))
		case unix.IFLA_VLAN_EGRESS_QOS:
			for _, entry := range nlconn.Attrs(value) {
				if to := nlconn.Uint32(entry[min(4, len(entry)):]); to != 0 {
					l.Egress[rdma.SocketPriority(nlconn.Uint32(entry))] = dcb.Priority(to)
				}
			}
		}
	}
}

func (l *Link) decodeMember(data []byte) {
	const lacpDistributing = 0x20
	l.InService = l.HasCarrier
	for kind, value := range nlconn.Attrs(data) {
		switch kind {
		case unix.IFLA_BOND_SLAVE_STATE:
			l.Backup = netlink.BondSlaveState(nlconn.Uint8(value)) == netlink.BondStateBackup
		case unix.IFLA_BOND_SLAVE_MII_STATUS:
			l.InService = l.InService && netlink.BondSlaveMiiStatus(nlconn.Uint8(value)) == netlink.BondLinkUp
		case unix.IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE: // in 802.3ad mode only
			l.InService = l.InService && nlconn.Uint8(value)&lacpDistributing != 0
		}
	}
}
