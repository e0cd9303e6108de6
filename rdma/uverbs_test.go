package rdma

import (
	"net/netip"
	"slices"
	"testing"
	"unsafe"

	"github.com/vishvananda/netlink/nl"
)

func gidEntry(addr string, fields ...uint32) []byte {
	b := netip.MustParseAddr(addr).AsSlice()
	for _, field := range fields {
		b = append(b, nl.Uint32Attr(field)...)
	}
	return b
}

func TestDecodeGIDTable(t *testing.T) {
	table := slices.Concat(
		gidEntry("fe80::2:c903:1:1", 0, 1, 0, 0),
		gidEntry("fe80::", 1, 1, 0, 0),
		gidEntry("::ffff:192.0.2.1", 2, 2, 1, 9),
		gidEntry("2001:db8::", 7, 2, 2, 12))
	equal(t, []GID{{0, netip.MustParseAddr("fe80::2:c903:1:1"), 0, 0}}, decodeGIDTable(table, 1))
	want := []GID{{2, netip.MustParseAddr("192.0.2.1"), V1, 9}, {7, netip.MustParseAddr("2001:db8::"), V2, 12}}
	equal(t, want, decodeGIDTable(table, 2))
}

// Soft-RoCE accepts any bytes, so no VM would show a mistake in these.
func TestContextRequests(t *testing.T) {
	const rxe = 14
	header := func(inWords uint16) []byte {
		return slices.Concat(nl.Uint32Attr(0), nl.Uint16Attr(inWords), nl.Uint16Attr(128), nl.Uint64Attr(0x1000))
	}
	for driver, want := range map[driverID][]byte{
		1:   slices.Concat(header(6), nl.Uint32Attr(2), nl.Uint32Attr(0)),
		9:   append(header(6), 0, 0, 0, 0, 5, 0, 0, 0),
		rxe: header(4),
	} {
		equal(t, want, encodeCommand(verbGetContext, driver.contextRequest(), 0x1000, 512))
	}
	equal(t, 24+3*16, unsafe.Sizeof(gidTableCall{}))
}
