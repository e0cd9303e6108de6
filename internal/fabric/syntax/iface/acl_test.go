package iface_test

import (
	"slices"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// fateOfRoCE says what a list with these lines does to RoCE with DSCP 26.
func fateOfRoCE(family iface.Family, lines string) string {
	var lists iface.ACLs
	scanner := cli.NewScanner("list\n" + lines)
	list := lists.Define(family, "list", scanner.Next())
	for l := scanner.Next(); l != nil; l = scanner.Next() {
		lists.Take(l)
	}
	fate := "passes"
	for _, drop := range list.Drops() {
		switch {
		case !drop.On.All && !slices.Contains(drop.On.DSCPs, 26):
		case drop.On.Maybe:
			fate = "maybe"
		default:
			return "dropped"
		}
	}
	return fate
}

func TestACL(t *testing.T) {
	const rest = "\n900 permit ip any any"
	for lines, want := range map[string]string{
		"":                                          "passes",
		"permit any":                                "passes",
		"10 permit any any any":                     "passes",
		"permit udp any any eq 4791 log":            "passes",
		"permit ip 0.0.0.0 255.255.255.255 any":     "passes",
		"deny tcp any any" + rest:                   "passes",
		"deny udp any any eq bootps 53" + rest:      "passes",
		"deny udp any any neq 4791" + rest:          "passes",
		"deny ip any any dscp ef" + rest:            "passes",
		"deny ip any any fragments" + rest:          "passes",
		"deny ip any 224.0.0.0/4" + rest:            "passes",
		"10 deny ip any any\nno 10" + rest:          "passes",
		"20 deny ip any any\n10 permit udp any any": "passes",
		"permit tcp any any":                        "dropped",
		"seq 5 deny udp any any eq 4791" + rest:     "dropped",
		"deny udp any any range 4000 5000" + rest:   "dropped",
		"deny udp any any gt 1023" + rest:           "dropped",
		"deny ip any any dscp af31" + rest:          "dropped",
		"permit ip 10.0.0.0/8 any":                  "maybe",
		"deny ip host 10.0.0.1 any" + rest:          "maybe",
		"deny udp any eq 4791 any" + rest:           "maybe",
		"deny ip any any ttl eq 1" + rest:           "maybe",
		"permit vlan 10 0x000 ip any any":           "maybe",
		"10 frobnicate" + rest:                      "maybe",
	} {
		if got := fateOfRoCE(iface.IPv4, lines); got != want {
			t.Errorf("%q: %s, want %s", lines, got, want)
		}
	}
	if got := fateOfRoCE(iface.IPv6, "deny ipv6 any any"); got != "maybe" {
		t.Errorf("a list for IPv6: %s, want maybe", got)
	}
}

func TestRate(t *testing.T) {
	for given, want := range map[[2]string]fabric.Speed{
		{"5000000", "kbps"}: 5000, {"2.5G", "bps"}: 2500, {"64", "kbps"}: 1, {"100", "pps"}: 0, {"x", "mbps"}: 0,
	} {
		if got := iface.Rate(given[0], given[1]); got != want {
			t.Errorf("Rate(%q) = %d, want %d", given, got, want)
		}
	}
}
