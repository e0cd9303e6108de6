package policytest

import (
	"math/rand/v2"

	"github.com/roce-host/roce-host/dcb"
)

// Typical returns a valid policy like those that clusters run, which most switches can therefore be set to match.
// It has jumbo frames, and gives RoCE and CNPs each a priority and a DSCP of their own, none of which is 0.
func Typical(random *rand.Rand, match string) string {
	g := newGenerator(random, match)
	priorities := g.shuffledAboveZero(dcb.NumPriorities)
	dscps := g.shuffledAboveZero(dcb.NumDSCPs)
	roce, cnp, other := priorities[0], priorities[1], priorities[2]
	g.line("roce.priority = %d", roce)
	g.line("mtu = %d", pick(g.Rand, 4200, 4500, 8000, jumboMTU))

	g.v1 = g.oneIn(8)
	trustsPCP := g.oneIn(6)
	if g.v1 || trustsPCP || g.oneIn(4) {
		g.line("roce.vlan = %d", 2+g.IntN(3000))
	}
	if g.v1 {
		g.line("roce.version = 1")
	} else {
		g.line("roce.dscp = %d", dscps[0])
		g.line("cnp = { priority = %d, dscp = %d }", cnp, dscps[1])
		if trustsPCP {
			g.line(`trust = "pcp"`)
		} else if g.oneIn(3) {
			g.line("dscp.%d = %d", dscps[2], pick(g.Rand, roce, other))
		}
	}

	switch g.IntN(6) {
	case 0:
		g.line("pfc = []")
	case 1:
		g.line("pfc = [%d, %d]", roce, other)
	}
	share := 20 + g.IntN(70)
	if g.oneIn(2) && g.v1 {
		g.line("ets = { 0 = %d, %d = %d }", 100-share, roce, share)
	} else if g.oneIn(2) && !g.v1 {
		g.line(`ets = { 0 = %d, %d = %d, %d = "strict" }`, 100-share, roce, share, cnp)
	}
	return g.out.String()
}

// shuffledAboveZero returns the numbers from 1 to limit-1 in a random order.
func (g *generator) shuffledAboveZero(limit int) []int {
	numbers := g.Perm(limit - 1)
	for i := range numbers {
		numbers[i]++
	}
	return numbers
}
