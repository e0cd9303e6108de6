package setting

import (
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
)

// A Bundle is the settings whose steps only make sense together. On a port it is written whole, or not at all.
type Bundle uint8

// These are the bundles.
const (
	BundleMarking Bundle = iota // which priority a packet gets, and how that priority is treated
	BundleSize                  // the MTUs
	BundleVersion               // the RoCE version
)

// Bundles lists the bundles in the order of writing.
// The MTU comes first, since the size of a lossless buffer depends on it.
func Bundles() []Bundle { return []Bundle{BundleSize, BundleMarking, BundleVersion} }

func (b Bundle) place() int { return slices.Index(Bundles(), b) }

// has reports whether the setting belongs to the bundle.
func (b Bundle) has(id finding.ID) bool {
	return slices.ContainsFunc(allSettings, func(s definition) bool { return s.id() == id && s.about().bundle == b })
}
