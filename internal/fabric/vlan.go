package fabric

import (
	"math"
	"math/bits"

	"github.com/roce-host/roce-host/internal/policy"
)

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
	// Trunks often list thousands of VLANs, so each turn sets all that lie in one word.
	for first <= last {
		end := min(last, first|63)
		mask := uint64(math.MaxUint64) >> (63 - (end - first)) << (first % 64)
		if member {
			s[first/64] |= mask
		} else {
			s[first/64] &^= mask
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
