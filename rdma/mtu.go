package rdma

// MTU is the most payload that one RDMA packet carries: 256, 512, 1024, 2048 or 4096.
type MTU int

// The least and the greatest MTU.
const (
	MinMTU MTU = 256
	MaxMTU MTU = 4096
)

// Overhead is what rdma_cm and most drivers keep for headers (iboe_get_mtu).
// None keeps more; soft-RoCE keeps 80 and irdma nothing.
const Overhead = 96

// Valid reports whether m is one of the five sizes.
func (m MTU) Valid() bool { return MinMTU <= m && m <= MaxMTU && m&(m-1) == 0 }

// FitMTU is the largest MTU that fits in a netdev's MTU beside overhead bytes, or 0 if none does.
func FitMTU(netdevMTU, overhead int) MTU {
	for m := MaxMTU; m >= MinMTU; m /= 2 {
		if int(m)+overhead <= netdevMTU {
			return m
		}
	}
	return 0
}

// LeastNetdevMTU is the smallest netdev MTU that gives m on every driver.
func (m MTU) LeastNetdevMTU() int { return int(m) + Overhead }

// GreatestNetdevMTU is the largest netdev MTU that gives no more than m on any driver.
func (m MTU) GreatestNetdevMTU() int {
	if m == MaxMTU {
		return 1<<16 - 1
	}
	return 2*int(m) - 1
}
