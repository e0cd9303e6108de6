package lldp

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

// ErrNotLLDP means that a frame is of another protocol.
var ErrNotLLDP = errors.New("not an LLDP frame")

const (
	etherTypeLLDP = 0x88cc
	etherTypeVLAN = 0x8100
	etherTypeQinQ = 0x88a8
)

const (
	tlvEnd               = 0
	tlvChassisID         = 1
	tlvPortID            = 2
	tlvTTL               = 3
	tlvPortDescription   = 4
	tlvSystemName        = 5
	tlvSystemDescription = 6
	tlvOrganization      = 127
)

// Decode reads an Ethernet frame, from its destination address on. As IEEE
// 802.1AB asks, a broken frame is an error, and an optional TLV that is unknown
// or too short is passed over. The result keeps no reference to frame.
func Decode(frame []byte) (Neighbor, error) {
	if len(frame) < 14 {
		return Neighbor{}, ErrNotLLDP
	}
	return decodeAfterHeader(frame[6:12], binary.BigEndian.Uint16(frame[12:]), frame[14:])
}

// decodeAfterHeader reads what follows a frame's EtherType: any VLAN tags, and then the TLVs.
func decodeAfterHeader(source []byte, etherType uint16, b []byte) (Neighbor, error) {
	for (etherType == etherTypeVLAN || etherType == etherTypeQinQ) && len(b) >= 4 {
		etherType = binary.BigEndian.Uint16(b[2:])
		b = b[4:]
	}
	if etherType != etherTypeLLDP {
		return Neighbor{}, ErrNotLLDP
	}
	tlvs, err := splitTLVs(b)
	if err != nil {
		return Neighbor{}, err
	}
	// A frame starts with these three TLVs, in this order.
	for i, name := range [...]string{"chassis id", "port id", "time to live"} {
		if i >= len(tlvs) || int(tlvs[i].kind) != tlvChassisID+i || len(tlvs[i].value) < 2 {
			return Neighbor{}, fmt.Errorf("broken LLDP frame: no %s", name)
		}
	}
	n := Neighbor{
		Source:    bytes.Clone(source),
		ChassisID: decodeID(tlvs[0].value, chassisIDKinds),
		PortID:    decodeID(tlvs[1].value, portIDKinds),
		TTL:       time.Duration(binary.BigEndian.Uint16(tlvs[2].value)) * time.Second,
	}
	for _, t := range tlvs[3:] {
		switch t.kind {
		case tlvChassisID, tlvPortID, tlvTTL:
			return Neighbor{}, errors.New("broken LLDP frame: it names its sender or its time to live twice")
		case tlvPortDescription:
			n.PortDescription = decodeText(t.value)
		case tlvSystemName:
			n.SystemName = decodeText(t.value)
		case tlvSystemDescription:
			n.SystemDescription = decodeText(t.value)
		case tlvOrganization:
			n.decodeOrganization(t.value)
		}
	}
	return n, nil
}

type tlv struct {
	kind  uint8
	value []byte
}

// splitTLVs stops at the end marker, which is optional. Padding reads as one.
func splitTLVs(b []byte) (tlvs []tlv, err error) {
	// A TLV's header has 7 bits of type and 9 of length.
	for len(b) >= 2 && b[0]>>1 != tlvEnd {
		kind, end := b[0]>>1, 2+int(binary.BigEndian.Uint16(b)&0x1ff)
		if end > len(b) {
			return nil, fmt.Errorf("broken LLDP frame: TLV %d runs past its end", kind)
		}
		tlvs = append(tlvs, tlv{kind, b[2:end]})
		b = b[end:]
	}
	return tlvs, nil
}

// These tables give the kind of an ID by its subtype on the wire.
var (
	chassisIDKinds = map[uint8]IDKind{
		1: ChassisComponent, 2: InterfaceAlias, 3: PortComponent, 4: MACAddress,
		5: NetworkAddress, 6: InterfaceName, 7: Local,
	}
	portIDKinds = map[uint8]IDKind{
		1: InterfaceAlias, 2: PortComponent, 3: MACAddress, 4: NetworkAddress,
		5: InterfaceName, 6: AgentCircuit, 7: Local,
	}
)

// decodeID reads a subtype, and the value that follows it.
func decodeID(b []byte, kinds map[uint8]IDKind) ID {
	kind, value := kinds[b[0]], b[1:]
	switch {
	case kind == MACAddress && len(value) == 6:
		return ID{kind, net.HardwareAddr(value).String()}
	case kind == NetworkAddress:
		const familyIPv4, familyIPv6 = 1, 2
		if addr, ok := netip.AddrFromSlice(value[1:]); ok && (value[0] == familyIPv4 || value[0] == familyIPv6) {
			return ID{kind, addr.String()}
		}
		return ID{kind, hex.EncodeToString(value)}
	}
	return ID{kind, decodeText(value)}
}

// decodeText drops the NUL that some senders count in.
func decodeText(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }

// An organization's TLV starts with its OUI and a subtype.
const (
	orgETS          = 0x0080c2_09
	orgRecommended  = 0x0080c2_0a
	orgPFC          = 0x0080c2_0b
	orgApps         = 0x0080c2_0c
	orgMaxFrameSize = 0x00120f_04
	orgCEE          = 0x001b21_02
)

func (n *Neighbor) decodeOrganization(b []byte) {
	if len(b) < 4 {
		return
	}
	switch kind, body := binary.BigEndian.Uint32(b), b[4:]; {
	case kind == orgMaxFrameSize && len(body) >= 2:
		n.MaxFrameSize = new(binary.BigEndian.Uint16(body))
	case kind == orgETS && len(body) >= sizeofETS:
		n.ieee().ETS = decodeETS(body)
	case kind == orgRecommended && len(body) >= sizeofETS:
		n.ieee().Recommended = new(decodeSchedule(body[1:]))
	case kind == orgPFC && len(body) >= sizeofPFC:
		n.ieee().PFC = decodePFC(body)
	case kind == orgApps && len(body)%sizeofApp == 1:
		n.ieee().addApps(body[1:])
	case kind == orgCEE:
		n.CEE = decodeCEE(body)
	}
}

// ieee returns the IEEE advertisement, which it makes at the first IEEE TLV.
func (n *Neighbor) ieee() *DCBX {
	if n.IEEE == nil {
		n.IEEE = &DCBX{}
	}
	return n.IEEE
}
