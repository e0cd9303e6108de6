package host

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

func linkMessage(fill func(info *nl.RtAttr)) []byte {
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index, header.Flags = 7, unix.IFF_UP|unix.IFF_LOWER_UP
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	fill(info)
	return slices.Concat(header.Serialize(), testAttr(unix.IFLA_IFNAME, nl.ZeroTerminated("eth0")...), info.Serialize())
}

func vlanMessage() []byte {
	return linkMessage(func(info *nl.RtAttr) {
		info.AddRtAttr(unix.IFLA_INFO_KIND, nl.ZeroTerminated("vlan"))
		data := info.AddRtAttr(unix.IFLA_INFO_DATA, nil)
		data.AddRtAttr(unix.IFLA_VLAN_ID, nl.Uint16Attr(100))
		mapping := binary.NativeEndian.AppendUint32(nl.Uint32Attr(2), 3)
		data.AddRtAttr(unix.IFLA_VLAN_EGRESS_QOS, nil).AddRtAttr(unix.IFLA_VLAN_QOS_MAPPING, mapping)
	})
}

func lacpMessage(state uint8) []byte {
	return linkMessage(func(info *nl.RtAttr) {
		info.AddRtAttr(unix.IFLA_INFO_SLAVE_KIND, nl.ZeroTerminated("bond"))
		data := info.AddRtAttr(unix.IFLA_INFO_SLAVE_DATA, nil)
		data.AddRtAttr(unix.IFLA_BOND_SLAVE_MII_STATUS, nl.Uint8Attr(0))
		data.AddRtAttr(unix.IFLA_BOND_SLAVE_AD_ACTOR_OPER_PORT_STATE, nl.Uint8Attr(state))
	})
}

func TestDecodeVLAN(t *testing.T) {
	got, err := DecodeLink(vlanMessage())
	want := &Link{
		Index: 7, Name: "eth0", Kind: KindVLAN, Up: true, HasCarrier: true, VLAN: 100, Egress: EgressMap{2: 3},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDecodeAttributes(t *testing.T) {
	message := slices.Concat(linkMessage(func(*nl.RtAttr) {}),
		numberAttr(unix.IFLA_MTU, 1500), numberAttr(unix.IFLA_MIN_MTU, 68), numberAttr(unix.IFLA_MAX_MTU, 9978),
		numberAttr(unix.IFLA_MASTER, 3), numberAttr(unix.IFLA_LINK, 4), testAttr(unix.IFLA_PHYS_PORT_NAME, 'p', '0', 0),
		testAttr(unix.IFLA_ADDRESS, 2, 1), testAttr(unix.IFLA_PERM_ADDRESS, 2, 2))
	inAnotherNamespace := numberAttr(unix.IFLA_LINK_NETNSID, 0)
	for parent, payload := range map[int][]byte{4: message, 0: slices.Concat(message, inAnotherNamespace)} {
		got, err := DecodeLink(payload)
		want := &Link{
			Index: 7, Name: "eth0", Up: true, HasCarrier: true, MTU: 1500, MinMTU: 68, MaxMTU: 9978,
			Master: 3, Parent: parent, PortName: "p0", Address: []byte{2, 1}, PermanentMAC: []byte{2, 2},
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestAnLACPMemberIsInServiceOnlyOnceItDistributes(t *testing.T) {
	for state, want := range map[uint8]bool{0x3d: true, 0x0d: false} {
		if link, err := DecodeLink(lacpMessage(state)); err != nil || link.InService != want {
			t.Errorf("state %#x gives %+v, %v", state, link, err)
		}
	}
}

func FuzzDecodeLink(f *testing.F) {
	f.Add(vlanMessage())
	f.Add(lacpMessage(0x3d))
	f.Fuzz(func(t *testing.T, payload []byte) {
		link, err := DecodeLink(payload)
		hasHeader := len(payload) >= unix.SizeofIfInfomsg
		if (err == nil) != hasHeader || (link != nil) != hasHeader {
			t.Errorf("%d bytes give %v, %v", len(payload), link, err)
		}
	})
}
