// Package lldp decodes what a switch says about itself and its DCB settings in
// LLDP frames, heard live or read from a capture. It never sends.
//
// Text fields hold the sender's bytes: escape them before printing.
package lldp

import (
	"net"
	"time"

	"github.com/roce-host/roce-host/dcb"
)

// A Neighbor is the content of one LLDP frame. What the frame left out is nil
// or "", which means unknown, not off.
type Neighbor struct {
	Source            net.HardwareAddr // of the frame
	ChassisID         ID
	PortID            ID
	TTL               time.Duration // how long this holds; 0 withdraws the neighbour
	PortDescription   string
	SystemName        string
	SystemDescription string
	// MaxFrameSize counts the whole frame by the standard, but many switches send their MTU.
	MaxFrameSize *uint16
	IEEE         *DCBX // IEEE 802.1Qaz
	CEE          *DCBX // the pre-standard version 1.01
}

// DCBX is the IEEE advertisement, else the CEE one, else an empty one.
func (n Neighbor) DCBX() DCBX {
	switch {
	case n.IEEE != nil:
		return *n.IEEE
	case n.CEE != nil:
		return *n.CEE
	}
	return DCBX{}
}

// An ID names a chassis or a port.
type ID struct {
	Kind  IDKind
	Value string // addresses in their usual notation
}

func (id ID) String() string { return id.Value }

// An IDKind says what an ID is. Chassis and port IDs number these differently on the wire.
type IDKind string

// The kinds of IEEE 802.1AB. A reserved one is "".
const (
	ChassisComponent IDKind = "chassis component"
	PortComponent    IDKind = "port component"
	InterfaceAlias   IDKind = "interface alias"
	InterfaceName    IDKind = "interface name"
	MACAddress       IDKind = "MAC address"
	NetworkAddress   IDKind = "network address"
	AgentCircuit     IDKind = "agent circuit"
	Local            IDKind = "local"
)

// DCBX is the DCB settings that a neighbour advertises. A willing one may only
// be echoing its peer.
//
// IEEE tables are as sent, and real ones put priorities in the reserved class
// 15: check a class against dcb.NumClasses before using it as an index. CEE
// groups are translated by [dcb.CEESchedule].
type DCBX struct {
	ETS         *dcb.ETS      // the neighbour's own; its Recommended field is unused
	Recommended *dcb.Schedule // what it asks of a willing peer; IEEE only
	PFC         *PFC
	Apps        []dcb.App // nil without a table; an empty table is empty but not nil
	AppsWilling bool      // CEE only
}

// PFC is an advertised PFC configuration. Only Enabled, Classes and MACsecBypass are on the wire.
type PFC struct {
	dcb.PFC
	Willing bool
}
