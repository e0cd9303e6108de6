package fabric

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/policy"
)

// An MTU is a port's size limit, in the vendor's terms and in ours.
type MTU struct {
	Stated int // the number in the configuration
	IP     int // the largest untagged IP packet that passes
	Tagged int // the largest that passes with a VLAN tag
	Slack  int // how much greater those may be, where it is not sure what the number counts
}

// Framing is how many bytes a vendor's MTU counts beyond the IP packet: {} for
// a payload, {18, 22} for a frame with its FCS, {32, 32} on OS10.
type Framing struct {
	Untagged, Tagged int
	Slack            int // how many of those bytes no manual confirms
}

// MTU interprets a number from a configuration.
func (f Framing) MTU(stated int) MTU {
	return MTU{Stated: stated, IP: max(stated-f.Untagged, 0), Tagged: max(stated-f.Tagged, 0), Slack: f.Slack}
}

// UnsureMTU interprets a number that may count a frame's header, tag and FCS, or only its payload.
func UnsureMTU(stated int) MTU {
	const headers = 22
	least := max(stated-headers, 0)
	return MTU{Stated: stated, IP: min(least+4, stated), Tagged: least, Slack: headers}
}

// Stated is the least number to configure so that the wanted packets pass.
func (f Framing) Stated(w *Wanted) int {
	if w.VLAN != 0 {
		return w.MTU + f.Tagged
	}
	return w.MTU + f.Untagged
}

// Bytes is an amount of buffer.
type Bytes int64

// The units of thresholds. A KB is 1000 bytes.
const (
	KB Bytes = 1000
	MB       = 1000 * KB
)

// In gives b in whole units, rounded up.
func (b Bytes) In(unit Bytes) int64 { return int64((b + unit - 1) / unit) }

func (b Bytes) String() string {
	switch {
	case b >= 10*MB:
		return fmt.Sprintf("%.4g MB", float64(b)/float64(MB))
	case b >= KB:
		return fmt.Sprintf("%.5g KB", float64(b)/float64(KB))
	}
	return fmt.Sprintf("%d bytes", int64(b))
}

// A Speed is in Mbit/s.
type Speed int32

// Gbit is one gigabit a second.
const Gbit Speed = 1000

// ParseSpeed reads "100G", "100GE", "25gbps", "1.6T", "100M" or, in Mbit/s, "100000".
func ParseSpeed(s string) (Speed, bool) {
	const fastest = 100_000 * Gbit
	unit := strings.TrimLeft(s, "0123456789.")
	n, err := strconv.ParseFloat(s[:len(s)-len(unit)], 64)
	switch strings.ToLower(strings.TrimSpace(unit)) {
	case "", "m", "mb", "mbit", "mbps", "mbit/s", "mb/s":
	case "g", "ge", "gb", "gbe", "gbit", "gbps", "gbit/s", "gb/s":
		n *= 1e3
	case "t", "tb", "tbit", "tbps", "tbit/s", "tb/s":
		n *= 1e6
	default:
		return 0, false
	}
	if err != nil || n < 1 || n > float64(fastest) {
		return 0, false
	}
	return Speed(math.Round(n)), true
}

func (s Speed) String() string { return fmt.Sprintf("%gG", float64(s)/float64(Gbit)) }

// MaxVLAN is the greatest VLAN id.
const MaxVLAN = 4094

// A VLANSet is a set of VLAN ids; nil is the empty one. Ports may share a set,
// so change only a Copy of one that another port may hold.
type VLANSet [64]uint64

// AllVLANs is what a trunk with no list carries.
func AllVLANs() *VLANSet {
	all := new(VLANSet)
	all.Set(1, MaxVLAN, true)
	return all
}

// Set adds or removes first to last. Ids outside 1 to 4094 are passed over.
func (s *VLANSet) Set(first, last int, member bool) {
	first, last = max(first, 1), min(last, MaxVLAN)
	for first <= last {
		end := min(last, first|63)
		mask := uint64(math.MaxUint64) >> (63 - (end - first)) << (first % 64)
		if s[first/64] &^= mask; member {
			s[first/64] |= mask
		}
		first = end + 1
	}
}

// Has reports whether id is in the set.
func (s *VLANSet) Has(id policy.VLANID) bool {
	return s != nil && id <= MaxVLAN && s[id/64]&(1<<(id%64)) != 0
}

// List gives the ids in rising order.
func (s *VLANSet) List() (ids []policy.VLANID) {
	if s == nil {
		return nil
	}
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, policy.VLANID(i*64+bits.TrailingZeros64(word)))
		}
	}
	return ids
}
