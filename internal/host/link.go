package host

import (
	"net"
	"net/netip"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// A Kind is a virtual netdev's rtnetlink kind. It is empty for hardware.
type Kind string

// The kinds that matter to RoCE.
const (
	KindBond Kind = "bond"
	KindVLAN Kind = "vlan"
)

// An EgressMap gives a VLAN's frames their PCP. What it leaves out gets 0.
type EgressMap map[rdma.SocketPriority]dcb.Priority

// A Link is a netdev.
type Link struct {
	Index          int
	Name           string
	Kind           Kind
	IPoIB          bool
	Up, HasCarrier bool
	MTU            int
	MinMTU, MaxMTU int // 0: no limit
	Master         int // the index of its bond, bridge or VRF
	Parent         int // the index of the netdev under a VLAN or macvlan, if in this namespace
	Address        net.HardwareAddr
	PermanentMAC   net.HardwareAddr
	PortName       string // phys_port_name

	VLAN   policy.VLANID
	Egress EgressMap

	// Of a bond's member: whether the bond could send on it, and whether it only stands by.
	InService, Backup bool
}

// isRepresentor tells the switchdev stand-in for a function ("pf0vf1", "c1pf0") from a port.
func (l *Link) isRepresentor() bool { return strings.Contains(l.PortName, "pf") }

// A Neighbour is an entry of the ARP or NDP table.
type Neighbour struct {
	IP      netip.Addr
	Address net.HardwareAddr
}
