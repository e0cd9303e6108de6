package iface

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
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

// ThresholdsInUnits takes a minimum and its unit, a maximum and its unit, and a percentage.
// Segments, packets and times cannot be converted without knowing the chip.
func ThresholdsInUnits(l *cli.Line) fabric.Fact[fabric.Thresholds] {
	size := func(args []cli.Arg) fabric.Bytes {
		switch n := fabric.Bytes(args[0].N); args[1].Word {
		case "bytes":
			return n
		case "kbytes":
			return n * fabric.KB
		case "mbytes":
			return n * fabric.MB
		}
		return -1
	}
	t := fabric.Thresholds{Min: size(l.Args[0:]), Max: size(l.Args[2:]), Probability: uint8(l.Args[4].N)}
	if t.Min < 0 || t.Max < 0 {
		return fabric.Fact[fabric.Thresholds]{}
	}
	return Setting(t, l)
}

// SetShare follows "bandwidth" or "priority". The negation of one leaves the other in force.
func SetShare(share *fabric.Fact[fabric.Share], value fabric.Share, l *cli.Line) {
	if !l.No || share.Value.Strict == value.Strict {
		*share = Setting(value, l)
	}
}
