package mikrotik

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// A cage is a kind of socket. One with several lanes has a port for each, as in "qsfp28-CAGE-LANE".
type cage struct {
	prefix    string
	lanes     int
	laneSpeed fabric.Speed
}

const copper = "ether"

var cages = [...]cage{
	{"qsfp28-", 4, 25 * fabric.Gbit},
	{"qsfp56-dd-", 8, 50 * fabric.Gbit},
	{"qsfp56-", 4, 50 * fabric.Gbit},
	{"qsfpplus", 4, 10 * fabric.Gbit},
	{"sfp28-", 1, 25 * fabric.Gbit},
	{"sfp56-", 1, 50 * fabric.Gbit},
	{"sfp-sfpplus", 1, 10 * fabric.Gbit},
	{"sfpplus", 1, 10 * fabric.Gbit},
	{"sfp", 1, fabric.Gbit},
	{"combo", 1, 10 * fabric.Gbit},
	{copper, 1, 10 * fabric.Gbit},
}

// portName takes the names that ports have from the factory.
func portName(typed string) (string, bool) {
	name := strings.ToLower(strings.TrimSpace(typed))
	return name, topSpeed(name) != 0
}

// topSpeed returns the fastest link that a port can have, or 0 if name is not a port's factory name.
func topSpeed(name string) fabric.Speed {
	for _, c := range cages {
		if numbers, ok := strings.CutPrefix(name, c.prefix); ok {
			return c.topSpeed(numbers)
		}
	}
	return 0
}

func (c cage) topSpeed(numbers string) fabric.Speed {
	socket, laneText, hasLane := strings.Cut(numbers, "-")
	lane, isLane := cli.Number(laneText)
	switch {
	case !isNumber(socket) || hasLane != (c.lanes > 1) || hasLane && (!isLane || lane < 1 || lane > c.lanes):
		return 0
	case lane <= 1:
		return c.laneSpeed * fabric.Speed(c.lanes)
	}
	// A link is aligned to its own width, so lane 5 can lead four lanes, lane 3 two, and lane 2 only itself.
	before := lane - 1
	return c.laneSpeed * fabric.Speed(before&-before)
}

func isNumber(word string) bool {
	_, ok := cli.Number(word)
	return ok
}

// parseRate reads bits a second: "10G", "100.0Gbps" or "200000000000". A rate of 0 sets no limit.
func parseRate(value string) (rate fabric.Speed, ok bool) {
	if amount, _, isAmount := text.CutAmount(value); isAmount && amount == 0 {
		return 0, true
	}
	rate = iface.Rate(value, "bps")
	return rate, rate != 0
}

// parseLinkMode reads the speed of "100G-baseCR4" or of the older "10Gbps".
func parseLinkMode(value string) (fabric.Speed, bool) {
	speed, _, _ := strings.Cut(value, "-")
	return fabric.ParseSpeed(speed)
}
