package cumulus

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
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
	// Releases differ in whether "enable" or "state" turns it off. The later line wins.
	state := roce.At("enable")
	if roce.At("state").Line() > state.Line() {
		state = roce.At("state")
	}
	if roce != nil && !isOff(state.Value()) {
		mode := roce.At("mode")
		r.preset = preset{
			line:     cmp.Or(mode, roce).Line(),
			lossless: mode.Value() != "lossy" && mode.Value() != multiTCMode,
			multiTC:  mode.Value() == multiTCMode,
		}
	}
}
