package lldp

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/dcb"
)

const testSource = "\x02\x00\x00\x00\x00\x01"

func field(kind int, value string) string {
	return string([]byte{byte(kind<<1 | len(value)>>8), byte(len(value))}) + value
}

func rawFrame(tlvs ...string) []byte {
	return []byte(nearestBridge + testSource + "\x88\xcc" + strings.Join(tlvs, ""))
}

// frameFrom is a frame from the given port of one chassis.
func frameFrom(port string, tlvs ...string) []byte {
	return rawFrame(field(1, "\x04\x02\xaa\xbb\xcc\xdd\xee"), field(2, "\x05"+port), field(3, "\x00\x78"),
		strings.Join(tlvs, ""), field(0, ""))
}

func ieeeField(subtype byte, body string) string {
	return field(127, "\x00\x80\xc2"+string([]byte{subtype})+body)
}

func pfcField(enabled ...dcb.Priority) string {
	return ieeeField(11, string([]byte{8, byte(dcb.SetOf(enabled...))}))
}

func ceeField(features ...string) string {
	control := field(1, "\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00")
	return field(127, "\x00\x1b\x21\x02"+control+strings.Join(features, ""))
}

func ieeeFrame() []byte {
	return frameFrom("Ethernet0",
		field(4, "to gpu-17"), field(5, "leaf1\x00"), field(6, "SONiC"),
		field(127, "\x00\x12\x0f\x04\x24\x00"),
		field(127, "\x00\x00\x5e\x01another organization's"),
		ieeeField(9, "\xc0"+"\x00\x01\x00\x2f"+"\x1e\x46\x00\x00\x00\x00\x00\x00"+"\x02\x02\x00\x00\x00\x00\x00\xff"),
		ieeeField(10, "\x00"+"\x10\x00\x00\x00"+"\x32\x32\x00\x00\x00\x00\x00\x00"+"\x02\x02\x00\x00\x00\x00\x00\x00"),
		ieeeField(11, "\xc4\x18"),
		ieeeField(12, "\x00"+"\x63\x12\xb7"+"\xc5\x00\x30"))
}

func ceeFrame() []byte {
	return frameFrom("Te1/1", ceeField(
		field(2, "\x00\x00\xc0\x00"+"\x00\x01\x00\xf0"+"\x28\x3c\x00\x00\x00\x00\x00\x00"+"\x04"),
		field(3, "\x00\x00\x80\x00"+"\x20\x02"),
		field(4, "\x00\x00\xc0\x00"+"\x89\x15\x00\x1b\x21\x20"+"\x12\xb7\x01\x1b\x21\x28"+"\x00\x01\x02\x1b\x21\x01")))
}

func mustDecode(t *testing.T, frame []byte) Neighbor {
	t.Helper()
	n, err := Decode(frame)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDecodeIEEE(t *testing.T) {
	frame := ieeeFrame()
	got := mustDecode(t, frame)
	clear(frame)
	equal(t, Neighbor{
		Source:    net.HardwareAddr(testSource),
		ChassisID: ID{MACAddress, "02:aa:bb:cc:dd:ee"}, PortID: ID{InterfaceName, "Ethernet0"}, TTL: 2 * time.Minute,
		PortDescription: "to gpu-17", SystemName: "leaf1", SystemDescription: "SONiC", MaxFrameSize: new(uint16(9216)),
		IEEE: &DCBX{
			ETS: &dcb.ETS{Willing: true, CreditBased: true, Classes: 8, Schedule: dcb.Schedule{
				ClassOf: [8]dcb.Class{3: 1, 6: 2, 7: 15}, Bandwidth: [8]uint8{30, 70},
				TSA: [8]dcb.TSA{0: dcb.TSAETS, 1: dcb.TSAETS, 7: dcb.TSAVendor},
			}},
			Recommended: &dcb.Schedule{
				ClassOf: [8]dcb.Class{1}, Bandwidth: [8]uint8{50, 50}, TSA: [8]dcb.TSA{dcb.TSAETS, dcb.TSAETS},
			},
			PFC:  &PFC{Willing: true, PFC: dcb.PFC{Enabled: dcb.SetOf(3, 4), Classes: 4, MACsecBypass: true}},
			Apps: []dcb.App{{Selector: dcb.SelectUDP, Protocol: 4791, Priority: 3}, dcb.DSCPApp(48, 6)},
		},
	}, got)
}

func TestDecodeCEE(t *testing.T) {
	n := mustDecode(t, ceeFrame())
	equal(t, nil, n.IEEE)
	equal(t, DCBX{
		ETS: &dcb.ETS{Willing: true, Classes: 4, Schedule: dcb.Schedule{
			ClassOf: [8]dcb.Class{3: 1, 6: 7}, Bandwidth: [8]uint8{40, 60},
			TSA: [8]dcb.TSA{2, 2, 2, 2, 2, 2, 2, dcb.TSAStrict},
		}},
		PFC: &PFC{PFC: dcb.PFC{Enabled: dcb.SetOf(5), Classes: 2}},
		Apps: []dcb.App{
			{Selector: dcb.SelectEtherType, Protocol: 0x8915, Priority: 5},
			{Selector: dcb.SelectTCPOrUDP, Protocol: 4791, Priority: 3},
			{Selector: dcb.SelectTCPOrUDP, Protocol: 4791, Priority: 5},
		},
		AppsWilling: true,
	}, n.DCBX())
}

func TestAbsentDiffersFromZero(t *testing.T) {
	off := &PFC{PFC: dcb.PFC{Classes: 8}}
	for name, c := range map[string]struct {
		tlvs string
		want DCBX
	}{
		"nothing":            {"", DCBX{}},
		"PFC on no priority": {pfcField(), DCBX{PFC: off}},
		"empty APP table":    {ieeeField(12, "\x00"), DCBX{Apps: []dcb.App{}}},
		"short TLVs": {
			ieeeField(9, "\x00") + ieeeField(10, "") + ieeeField(11, "\x08") +
				ieeeField(12, "\x00\x63\x12") + field(127, "\x00"),
			DCBX{},
		},
		"CEE PFC disabled": {ceeField(field(3, "\x00\x00\x00\x00\x08\x08")), DCBX{PFC: off}},
		"CEE groups off":   {ceeField(field(2, strings.Repeat("\x00", 17))), DCBX{}},
		"IEEE before CEE":  {ceeField(field(3, "\x00\x00\x80\x00\x08\x08")) + pfcField(), DCBX{PFC: off}},
	} {
		t.Run(name, func(t *testing.T) {
			n := mustDecode(t, frameFrom("p", c.tlvs))
			equal(t, c.want, n.DCBX())
			equal(t, nil, n.MaxFrameSize)
		})
	}
}

func TestIDs(t *testing.T) {
	for _, c := range []struct {
		chassis, port string
		want          [2]ID
	}{
		{
			"\x05\x01\xc0\x00\x02\x01", "\x03\x02\x00\x00\x00\x00\x09",
			[2]ID{{NetworkAddress, "192.0.2.1"}, {MACAddress, "02:00:00:00:00:09"}},
		},
		{"\x07leaf1", "\x07523", [2]ID{{Local, "leaf1"}, {Local, "523"}}},
		{"\x05\x06\xab", "\x63odd", [2]ID{{NetworkAddress, "06ab"}, {"", "odd"}}},
		{"\x0402-00-00-00-00-09", "\x01uplink", [2]ID{{MACAddress, "02-00-00-00-00-09"}, {InterfaceAlias, "uplink"}}},
	} {
		n := mustDecode(t, rawFrame(field(1, c.chassis), field(2, c.port), field(3, "\x00\x00")))
		equal(t, c.want, [2]ID{n.ChassisID, n.PortID})
	}
}

func TestTagsAndTrailersChangeNothing(t *testing.T) {
	frame := ieeeFrame()
	tags := []byte("\x88\xa8\x00\x01\x81\x00\x00\x64")
	tagged := slices.Concat(frame[:12], tags, frame[12:], []byte("\xde\xad\xbe\xef"))
	equal(t, mustDecode(t, frame), mustDecode(t, tagged))
}

func TestBrokenFrames(t *testing.T) {
	chassis, port := field(1, "\x07c"), field(2, "\x07p")
	for want, frame := range map[string][]byte{
		"no chassis id":     rawFrame(port, chassis),
		"no port id":        rawFrame(chassis, field(2, "\x07")),
		"no time to live":   rawFrame(chassis, port),
		"twice":             frameFrom("p", port),
		"runs past its end": rawFrame(chassis, port, field(3, "\x00\x01"), field(5, "leaf1")[:4]),
	} {
		if _, err := Decode(frame); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, frame := range [][]byte{nil, bytes.Replace(ieeeFrame(), []byte("\x88\xcc"), []byte("\x08\x00"), 1)} {
		if _, err := Decode(frame); !errors.Is(err, ErrNotLLDP) {
			t.Errorf("got %v, want ErrNotLLDP", err)
		}
	}
}

func TestOrderOfOptionalTLVsDoesNotMatter(t *testing.T) {
	tlvs := []string{
		field(5, "leaf1"), pfcField(3), ieeeField(12, "\x00\x65\x00\x1a"),
		field(8, "address"), ceeField(), field(4, strings.Repeat("x", 300)),
	}
	want := mustDecode(t, frameFrom("p", tlvs...))
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		random.Shuffle(len(tlvs), func(i, j int) { tlvs[i], tlvs[j] = tlvs[j], tlvs[i] })
		equal(t, want, mustDecode(t, frameFrom("p", tlvs...)))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(ieeeFrame())
	f.Add(ceeFrame())
	f.Fuzz(func(t *testing.T, frame []byte) {
		n, err := Decode(frame)
		if err != nil {
			return
		}
		for _, app := range n.DCBX().Apps {
			if app.Priority >= dcb.NumPriorities {
				t.Errorf("priority out of range: %v", app)
			}
		}
		if n.CEE != nil && n.CEE.ETS != nil && slices.Max(n.CEE.ETS.ClassOf[:]) >= dcb.NumClasses {
			t.Errorf("class out of range: %v", n.CEE.ETS.ClassOf)
		}
	})
}
