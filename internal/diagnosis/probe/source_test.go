package probe

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
)

func TestReadNetworkTakesUsableAddressesAndRoutesFromTheHost(t *testing.T) {
	m := hosttest.New(t)
	first, second := m.AddLink("eth0", ""), m.AddLink("eth1", "")
	m.AddAddress(first, "10.0.1.1/24")
	m.AddAddress(first, "fe80::1/64")
	m.AddAddress(second, "10.0.2.1/24")
	m.AddRoute(second, "10.9.0.0/16", "10.0.2.254")
	m.Network.Addresses = append(m.Network.Addresses,
		host.Address{Prefix: netip.MustParsePrefix("fd00::1/64"), Link: first.Index, Tentative: true},
		host.Address{Prefix: netip.MustParsePrefix("10.0.3.1/24"), Link: 99}, // on a link made since the scan
	)
	n, err := ReadNetwork(m.Scan())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range n.sources {
		got = append(got, s.Interface+" "+s.Subnet.String())
	}
	if want := []string{"eth0 10.0.1.1/24", "eth0 fe80::1/64", "eth1 10.0.2.1/24"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if from, _ := n.choose(n.sources, netip.MustParseAddr("10.9.0.1")); from.Interface != "eth1" {
		t.Errorf("a routed address is probed from %q", from.Interface)
	}
}
