package iface

import (
	"github.com/roce-host/roce-host/agent/fabric"
	"github.com/roce-host/roce-host/agent/fabric/dialect/cli"
)

// A WRED is a profile that drops early or, with ECN, marks. RoCE is green.
type WRED struct {
	Object
	ECN        fabric.Fact[bool]
	Thresholds fabric.Fact[fabric.Thresholds]
}

// Marks says whether a queue with this profile marks. If so, the line that
// matters is the one that gave the profile to this queue and not another.
func (w *WRED) Marks(attached Name) fabric.Fact[bool] {
	if w.ECN.Value {
		return fabric.Fact[bool]{Value: true, Basis: min(w.ECN.Basis, attached.Basis), Line: attached.Line}
	}
	return w.ECN.Or(fabric.Assume(false, w.Line))
}

// Thresholds takes a minimum, a maximum and a percentage.
func Thresholds(args []cli.Arg, unit fabric.Bytes) fabric.Thresholds {
	return fabric.Thresholds{Min: fabric.Bytes(args[0].N) * unit, Max: fabric.Bytes(args[1].N) * unit, Probability: uint8(args[2].N)}
}
