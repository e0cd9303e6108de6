package rdma

import (
	"strconv"

	"github.com/roce-host/roce-host/dcb"
)

// Version is a RoCE version.
type Version uint8

// The versions: v1 is an EtherType and cannot be routed, v2 is UDP.
const (
	V1 Version = 1
	V2 Version = 2
)

func (v Version) String() string { return "v" + strconv.Itoa(int(v)) }

// ToS is the whole IP type-of-service byte: a DSCP and two ECN bits.
type ToS uint8

// ToSFor marks packets with d and as ECN-capable: the ECN bits are 10.
func ToSFor(d dcb.DSCP) ToS { return ToS(d<<2 | 2) }

// DSCP is the top six bits.
func (t ToS) DSCP() dcb.DSCP { return dcb.DSCP(t >> 2) }

// A SocketPriority is the kernel's skb priority, which a VLAN's egress map turns into a PCP.
type SocketPriority uint32

// SocketPriority returns the priority that rdma_cm derives from t, as rt_tos2priority does.
func (t ToS) SocketPriority() SocketPriority {
	return [...]SocketPriority{0, 2, 6, 4}[t.DSCP()%8/2]
}

// IPoIBMode is how an IPoIB interface carries packets.
type IPoIBMode string

// Every adapter has datagram mode; connected mode is optional.
const (
	Datagram  IPoIBMode = "datagram"
	Connected IPoIBMode = "connected"
)
