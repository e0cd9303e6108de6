package iface_test

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
	"github.com/roce-host/roce-host/internal/policy"
)

func TestTheVLANsOfTheSwitch(t *testing.T) {
	const fragment = `vlan 10-12
no vlan 11
interface Vlan10
 address
 mtu 9000
interface Vlan12
 mtu 1500
interface Vlan13
 address
 bogus
interface Ethernet1
 switchport
 access 12
`
	sw := ifacetest.Read(t, dialect(false), fragment)
	expect(t, "the VLANs", []policy.VLANID{10, 12}, sw.VLANs.Value.List())
	expect(t, "how sure they are in a fragment", fabric.Likely, sw.VLANs.Basis)
	expect(t, "the access VLAN", 12, sw.Ports[0].Untagged)
	expect(t, "the interfaces that route",
		map[policy.VLANID]fabric.Fact[int]{10: fabric.State(9000, 5), 13: {Line: 10}}, sw.RoutedMTU)

	whole := ifacetest.Read(t, dialect(false), "hostname leaf1\n"+fragment)
	expect(t, "how sure they are in a whole file", fabric.Stated, whole.VLANs.Basis)
}
