package fabric

import (
	"fmt"
	"math"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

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
	n, unit, ok := text.CutAmount(s)
	switch strings.ToLower(unit) {
	case "", "m", "mb", "mbit", "mbps", "mbit/s", "mb/s":
	case "g", "ge", "gb", "gbe", "gbit", "gbps", "gbit/s", "gb/s":
		n *= 1e3
	case "t", "tb", "tbit", "tbps", "tbit/s", "tb/s":
		n *= 1e6
	default:
		return 0, false
	}
	if !ok || n < 1 || n > float64(fastest) {
		return 0, false
	}
	return Speed(math.Round(n)), true
}

func (s Speed) String() string { return fmt.Sprintf("%gG", float64(s)/float64(Gbit)) }
