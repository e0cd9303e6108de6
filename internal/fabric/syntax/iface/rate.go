package iface

import (
	"math"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// bitsPerSecond has the units of a rate.
var bitsPerSecond = map[string]float64{"bps": 1, "kbps": 1e3, "mbps": 1e6, "gbps": 1e9, "k": 1e3, "m": 1e6, "g": 1e9}

// Rate converts an amount such as "500" or "2.5G". The unit, such as "kbps", holds if the amount has none of its own.
// The result is 0 for what is no bit rate, such as "pps". Any other rate is at least the smallest Speed.
func Rate(amount, unit string) fabric.Speed {
	const bitsPerSpeed = 1e6
	n, ownUnit, ok := text.CutAmount(amount)
	if ownUnit != "" {
		unit = ownUnit
	}
	bits, isBitRate := bitsPerSecond[strings.ToLower(unit)]
	if !ok || !isBitRate {
		return 0
	}
	return fabric.Speed(min(max(math.Round(n*bits/bitsPerSpeed), 1), math.MaxInt32))
}
