package setting

import (
	"maps"
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
)

// A Bundle is the settings whose steps only make sense together. On a port it is written whole, or not at all.
type Bundle uint8

// The bundles.
const (
	BundleMarking Bundle = iota // which priority a packet gets, and how that priority is treated
	BundleSize                  // the MTUs
	BundleVersion               // the RoCE version
)

// Bundles lists them in the order of writing. The MTU comes first, since the size of a lossless buffer depends on it.
func Bundles() []Bundle { return []Bundle{BundleSize, BundleMarking, BundleVersion} }

func (b Bundle) place() int { return slices.Index(Bundles(), b) }

// has reports whether the setting belongs to the bundle.
func (b Bundle) has(id finding.ID) bool {
	return slices.ContainsFunc(registry(), func(s definition) bool { return s.id() == id && s.about().bundle == b })
}

// Of gives the values of one bundle.
func (s State) Of(bundle Bundle) State {
	part := State{}
	for id, value := range s {
		if bundle.has(id) {
			part[id] = value
		}
	}
	return part
}

// Or gives the values of s, and those of other for the settings that s lacks.
func (s State) Or(other State) State {
	both := State{}
	maps.Copy(both, other)
	maps.Copy(both, s)
	return both
}
