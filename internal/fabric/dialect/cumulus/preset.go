package cumulus

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// These are the classes that "qos roce" sets up.
const (
	rocePriority = 3
	cnpPriority  = 6
)

// multiTCMode is a mode of "qos roce" whose maps differ by release. Only the class of one DSCP is sure.
const (
	multiTCMode  = "lossy-multi-tc"
	multiTCDSCP  = 26
	multiTCClass = fabric.Class(4)
)

// A preset is "qos roce". It changes the defaults of the global profiles. The zero preset is off.
type preset struct {
	line     fabric.Line // the line that gives its mode, or else names it
	lossless bool
	multiTC  bool
}

func (p preset) isOn() bool { return p.line != 0 }

func (r *resolver) readPreset() {
	roce := r.root.At("qos", "roce")
	if roce != nil && !isOff(stateOf(roce).Value()) {
		mode := roce.At("mode")
		r.preset = preset{
			line:     cmp.Or(mode, roce).Line(),
			lossless: mode.Value() != "lossy" && mode.Value() != multiTCMode,
			multiTC:  mode.Value() == multiTCMode,
		}
	}
}

// stateOf gives the leaf that turns a feature on or off. Releases call it "enable" or "state", and the later line wins.
func stateOf(feature *tree.Node) *tree.Node {
	if feature.At("state").Line() > feature.At("enable").Line() {
		return feature.At("state")
	}
	return feature.At("enable")
}
