package host

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

func testAttr(kind uint16, value ...byte) []byte { return appendAttr(nil, kind, value) }

func ipAttr(kind uint16, ip string) []byte {
	return testAttr(kind, netip.MustParseAddr(ip).AsSlice()...)
}

func numberAttr(kind uint16, n uint32) []byte { return testAttr(kind, nl.Uint32Attr(n)...) }

func routeMessage(family byte, flags uint32, attrs ...[]byte) []byte {
	header := []byte{family, 0, 0, 0, unix.RT_TABLE_MAIN, unix.RTPROT_BOOT, 0, unix.RTN_UNICAST}
	return slices.Concat(header, nl.Uint32Attr(flags), slices.Concat(attrs...))
}

func multipathAttr(flags byte, gateways ...string) []byte {
	var hops []byte
	for _, gateway := range gateways {
		attr := ipAttr(unix.RTA_GATEWAY, gateway)
		size := nl.Uint16Attr(uint16(unix.SizeofRtNexthop + len(attr)))
		hops = slices.Concat(hops, size, []byte{flags, 0}, nl.Uint32Attr(7), attr)
	}
	return testAttr(unix.RTA_MULTIPATH, hops...)
}

func addressMessage(flags uint32, attrs ...[]byte) []byte {
	return slices.Concat([]byte{unix.AF_INET6, 64, byte(flags), 0}, nl.Uint32Attr(7),
		ipAttr(unix.IFA_ADDRESS, "fe80::1"), numberAttr(unix.IFA_FLAGS, flags), slices.Concat(attrs...))
}

func neighbourPayload(state uint16, flags byte, attrs ...[]byte) []byte {
	return slices.Concat([]byte{unix.AF_INET, 0, 0, 0}, nl.Uint32Attr(7), nl.Uint16Attr(state), []byte{flags, 0},
		ipAttr(unix.NDA_DST, "10.0.0.1"), slices.Concat(attrs...))
}

func nexthopMessage(scope, protocol byte, flags uint32) []byte {
	return slices.Concat([]byte{unix.AF_INET, scope, protocol, 0}, nl.Uint32Attr(flags),
		numberAttr(unix.NHA_ID, 5), numberAttr(unix.NHA_OIF, 7))
}

// Offload flags need switch hardware, so the VM cannot show that they are cleared.
var replayCases = map[string]struct {
	kind     EntryKind
	reported []byte
	want     [][]byte
}{
	"an offloaded route": {
		EntryRoute,
		routeMessage(unix.AF_INET, unix.RTNH_F_ONLINK|unix.RTNH_F_LINKDOWN|unix.RTM_F_OFFLOAD,
			numberAttr(unix.RTA_OIF, 7)),
		[][]byte{routeMessage(unix.AF_INET, unix.RTNH_F_ONLINK, numberAttr(unix.RTA_OIF, 7))},
	},
	"a route through a nexthop object": {
		EntryRoute,
		routeMessage(unix.AF_INET, unix.RTNH_F_ONLINK, numberAttr(rtaNexthopID, 5), numberAttr(unix.RTA_OIF, 7)),
		[][]byte{routeMessage(unix.AF_INET, 0, numberAttr(rtaNexthopID, 5))},
	},
	"a route that expires": {
		EntryRoute,
		routeMessage(unix.AF_INET6, 0,
			testAttr(unix.RTA_CACHEINFO, append(make([]byte, 8), nl.Uint32Attr(6050)...)...)),
		[][]byte{routeMessage(unix.AF_INET6, 0, numberAttr(unix.RTA_EXPIRES, 60))},
	},
	"IPv4 multipath": {
		EntryRoute,
		routeMessage(unix.AF_INET, 0, multipathAttr(unix.RTNH_F_DEAD|unix.RTNH_F_ONLINK, "10.0.0.1", "10.0.0.2")),
		[][]byte{routeMessage(unix.AF_INET, 0, multipathAttr(unix.RTNH_F_ONLINK, "10.0.0.1", "10.0.0.2"))},
	},
	"IPv6 multipath": {
		EntryRoute,
		routeMessage(unix.AF_INET6, 0, multipathAttr(unix.RTNH_F_LINKDOWN, "fe80::1", "fe80::2")),
		[][]byte{
			routeMessage(unix.AF_INET6, 0, multipathAttr(0, "fe80::1")),
			routeMessage(unix.AF_INET6, 0, multipathAttr(0, "fe80::2")),
		},
	},
	"an MPLS route": {EntryRoute, routeMessage(unix.AF_MPLS, 0), nil},
	// A kernel booted with ipv6.disable=1 answers a dump of IPv6 addresses with the other families.
	"an IPv4 address": {EntryAddress, []byte{unix.AF_INET, unix.SizeofIfAddrmsg - 1: 0}, nil},
	"a tentative address": {
		EntryAddress,
		addressMessage(unix.IFA_F_PERMANENT | unix.IFA_F_TENTATIVE | unix.IFA_F_NOPREFIXROUTE),
		[][]byte{addressMessage(unix.IFA_F_NOPREFIXROUTE)},
	},
	"an offloaded neighbour": {
		EntryNeighbour,
		neighbourPayload(unix.NUD_PERMANENT, unix.NTF_OFFLOADED|unix.NTF_ROUTER, numberAttr(unix.NDA_PROBES, 0)),
		[][]byte{neighbourPayload(unix.NUD_PERMANENT, unix.NTF_ROUTER)},
	},
	"an offloaded nexthop": {
		EntryNexthop,
		nexthopMessage(unix.RT_SCOPE_LINK, 0, unix.RTNH_F_OFFLOAD|unix.RTNH_F_ONLINK),
		[][]byte{nexthopMessage(0, 0, unix.RTNH_F_ONLINK)},
	},
}

func TestSavedMessagesHoldOnlyWhatTheKernelAccepts(t *testing.T) {
	for name, c := range replayCases {
		entries, err := decodeEntries(c.kind, c.reported)
		var got [][]byte
		for _, e := range entries {
			got = append(got, e.message)
		}
		if err != nil || !slices.EqualFunc(got, c.want, bytes.Equal) {
			t.Errorf("%s: got %x, %v; want %x", name, got, err, c.want)
		}
	}
}

func TestWhatTheKernelOrADaemonOwnsIsNotStatic(t *testing.T) {
	const permanent = unix.IFA_F_PERMANENT
	for name, c := range map[string]struct {
		kind    EntryKind
		message []byte
		static  bool
	}{
		"hand-made address":      {EntryAddress, addressMessage(permanent), true},
		"leased address":         {EntryAddress, addressMessage(0), false},
		"kernel's address":       {EntryAddress, addressMessage(permanent, testAttr(ifaProto, 3)), false},
		"stable-privacy address": {EntryAddress, addressMessage(permanent | unix.IFA_F_STABLE_PRIVACY), false},
		"permanent neighbour":    {EntryNeighbour, neighbourPayload(unix.NUD_PERMANENT, 0), true},
		"learned neighbour":      {EntryNeighbour, neighbourPayload(unix.NUD_REACHABLE, 0), false},
		"external neighbour":     {EntryNeighbour, neighbourPayload(unix.NUD_PERMANENT, unix.NTF_EXT_LEARNED), false},
		"zebra's neighbour": {
			EntryNeighbour, neighbourPayload(unix.NUD_PERMANENT, 0, testAttr(ndaProtocol, unix.RTPROT_ZEBRA)), false,
		},
		"proxy entry":       {EntryProxy, neighbourPayload(unix.NUD_NONE, unix.NTF_PROXY), true},
		"hand-made nexthop": {EntryNexthop, nexthopMessage(0, unix.RTPROT_UNSPEC, 0), true},
		"zebra's nexthop":   {EntryNexthop, nexthopMessage(0, unix.RTPROT_ZEBRA, 0), false},
	} {
		if entries, err := decodeEntries(c.kind, c.message); err != nil || entries[0].static != c.static {
			t.Errorf("%s: got %+v, %v", name, entries, err)
		}
	}
}

// A saved message is decoded again by a later process, and must then stand for the same entry.
func FuzzDecodeEntries(f *testing.F) {
	for _, c := range replayCases {
		f.Add(string(c.kind), c.reported)
	}
	f.Add(string(EntryGroup), slices.Concat(make([]byte, unix.SizeofNhmsg),
		testAttr(unix.NHA_GROUP, make([]byte, 16)...),
		testAttr(nhaResilientGroup, numberAttr(lastResilientSetting+1, 0)...)))
	nameOf := func(link int) string { return fmt.Sprint(link) }
	f.Fuzz(func(t *testing.T, kind string, message []byte) {
		entries, _ := decodeEntries(EntryKind(kind), message)
		for _, e := range entries {
			again, err := decodeEntries(e.kind, e.message)
			if err != nil || len(again) != 1 {
				t.Fatalf("%x gives %d entries, %v", e.message, len(again), err)
			}
			if again[0].identity() != e.identity() || again[0].describe(nameOf) != e.describe(nameOf) {
				t.Errorf("%s became %s", e.describe(nameOf), again[0].describe(nameOf))
			}
			if !bytes.Equal(again[0].message, e.message) {
				t.Errorf("%x became %x", e.message, again[0].message)
			}
		}
	})
}
