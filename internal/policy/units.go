package policy

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/text"
)

const (
	megabit dcb.Rate = 1000
	gigabit          = 1000 * megabit
	maxRate          = 100_000 * gigabit

	kibibyte = 1 << 10
)

// quantity splits "2.5 Gbit" into its number and its unit.
func (n *node) quantity() (amount float64, unit string, ok bool) {
	if n.kind == unstable.Integer {
		whole, err := strconv.ParseInt(n.text, 0, 64)
		return float64(whole), "", err == nil && whole >= 0
	}
	amount, unit, ok = text.CutAmount(strings.TrimSpace(n.text))
	return amount, unit, ok && (n.kind == unstable.String || n.kind == unstable.Float)
}

func (p *parser) rate(n *node) (dcb.Rate, bool) {
	amount, unit, ok := n.quantity()
	if n.isWord("unlimited") || ok && amount == 0 {
		return 0, true
	}
	kilobits := math.Round(amount * float64(rateUnit(unit)))
	if !ok || kilobits < 1 || kilobits > float64(maxRate) {
		p.mustBe(n, `a rate in bits from "1kbit" to "100Tbit", such as "10Gbit", or "unlimited"`)
		return 0, false
	}
	return dcb.Rate(kilobits), true
}

// rateUnit returns the rate that a unit such as "Gbit" stands for. It returns 0 for any other unit, "GB" included.
func rateUnit(unit string) dcb.Rate {
	lower := strings.ToLower(unit)
	inBytes := strings.Contains(unit, "B") && !strings.Contains(lower, "bit")
	if unit == "" || inBytes || !slices.Contains([]string{"", "b", "bit", "bps", "b/s", "bit/s"}, lower[1:]) {
		return 0
	}
	return map[byte]dcb.Rate{'k': 1, 'm': megabit, 'g': gigabit, 't': 1000 * gigabit}[lower[0]]
}

func formatRate(rate dcb.Rate) string {
	switch {
	case rate == 0:
		return `"unlimited"`
	case rate%gigabit == 0:
		return fmt.Sprintf(`"%dGbit"`, rate/gigabit)
	case rate%megabit == 0:
		return fmt.Sprintf(`"%dMbit"`, rate/megabit)
	}
	return fmt.Sprintf(`"%dkbit"`, rate)
}

// size reads bytes, with K and M as dcb(8) has them. KB is refused: it means 1000 to some and 1024 to others.
func (p *parser) size(n *node) (uint32, bool) {
	amount, unit, ok := n.quantity()
	units := map[string]float64{"": 1, "b": 1, "k": kibibyte, "kib": kibibyte, "m": text.MiB, "mib": text.MiB}
	scale, known := units[strings.ToLower(unit)]
	size := amount * scale
	if !ok || !known || size != math.Trunc(size) || size > math.MaxUint32 {
		p.mustBe(n, `a whole number of bytes below 4 GiB, such as 262144, "256KiB" or "1MiB"`)
		return 0, false
	}
	return uint32(size), true
}

func formatSize(size uint32) string {
	if size > 0 && size%kibibyte == 0 {
		return fmt.Sprintf(`"%dKiB"`, size/kibibyte)
	}
	return fmt.Sprint(size)
}

// length reads a cable's length. It rounds up, since headroom for too short a cable loses packets.
func (p *parser) length(n *node) Metres {
	if n == nil {
		return 0
	}
	amount, unit, ok := n.quantity()
	scale := map[string]float64{"": 1, "m": 1, "km": 1000}[strings.ToLower(unit)]
	metres := math.Ceil(amount * scale)
	if !ok || metres < 1 || metres > math.MaxUint16 {
		p.mustBe(n, `a length from "1m" to "65535m"`)
		return 0
	}
	return Metres(metres)
}
