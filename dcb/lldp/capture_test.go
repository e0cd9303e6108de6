package lldp

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/roce-host/roce-host/dcb"
)

func words(order binary.AppendByteOrder, values ...int) (b []byte) {
	for _, v := range values {
		b = order.AppendUint32(b, uint32(v))
	}
	return b
}

func pcapFile(order binary.AppendByteOrder, link linkType, frames ...[]byte) []byte {
	b := slices.Concat(order.AppendUint32(nil, 0xa1b2c3d4), order.AppendUint16(order.AppendUint16(nil, 2), 4),
		words(order, 0, 0, 65535, int(link)))
	for _, frame := range frames {
		b = slices.Concat(b, words(order, 0, 0, len(frame), len(frame)), frame)
	}
	return b
}

func block(order binary.AppendByteOrder, kind int, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	body = append(body, make([]byte, -len(body)&3)...)
	return slices.Concat(words(order, kind, len(body)+12), body, words(order, len(body)+12))
}

// pcapngFile puts the frames on its second interface, after a block of an unknown type.
func pcapngFile(order binary.AppendByteOrder, frames ...[]byte) []byte {
	iface := func(link uint16) []byte { return block(order, 1, order.AppendUint16(nil, link), make([]byte, 6)) }
	b := slices.Concat(block(order, 0x0a0d0d0a, words(order, 0x1a2b3c4d, 1, -1, -1)),
		iface(101), iface(1), block(order, 4, []byte("names")))
	for _, frame := range frames {
		b = append(b, block(order, 6, words(order, 1, 0, 0, len(frame), len(frame)), frame)...)
	}
	return b
}

func summary(speakers []Speaker) (lines []string) {
	for _, s := range speakers {
		line := fmt.Sprintf("packet %d: %s from %s, PFC %s", s.Packet, s.PortID, s.Source, s.DCBX().PFC.Enabled)
		lines = append(lines, line)
	}
	return lines
}

func TestEveryFormatGivesEachSpeakersLastFrame(t *testing.T) {
	le, be := binary.LittleEndian, binary.BigEndian
	frames := [][]byte{
		frameFrom("a", pfcField(1)),
		[]byte(testSource + testSource + "\x08\x00 some IP packet"),
		frameFrom("b", pfcField(2)),
		frameFrom("a", pfcField(3)),
		rawFrame(field(1, "\x07broken")),
	}
	var cooked, cooked2, simple [][]byte
	for _, f := range frames {
		cooked = append(cooked, slices.Concat([]byte("\x00\x02\x00\x01\x00\x06"), f[6:12], []byte{0, 0}, f[12:]))
		header2 := slices.Concat(f[12:14], []byte("\x00\x00\x00\x00\x00\x07\x00\x01\x02\x06"), f[6:12], []byte{0, 0})
		cooked2 = append(cooked2, append(header2, f[14:]...))
		simple = append(simple, block(le, 3, words(le, len(f)), f))
	}
	for name, file := range map[string][]byte{
		"pcap":              pcapFile(le, 1, frames...),
		"pcap, big-endian":  pcapFile(be, 1, frames...),
		"pcap, nanoseconds": append([]byte("\x4d\x3c\xb2\xa1"), pcapFile(le, 1, frames...)[4:]...),
		"any interface":     pcapFile(le, 113, cooked...),
		"any interface, v2": pcapFile(le, 276, cooked2...),
		"pcapng":            pcapngFile(le, frames...),
		"pcapng, joined":    append(pcapngFile(le, frames[:2]...), pcapngFile(be, frames[2:]...)...),
		"pcapng, simple": slices.Concat(pcapngFile(le)[:28], block(le, 1, words(le, 1, 0)),
			slices.Concat(simple...)),
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, true, IsCapture(file))
			speakers, err := ReadCapture(iotest.OneByteReader(bytes.NewReader(file)))
			if err != nil {
				t.Fatal(err)
			}
			want := []string{"packet 4: a from 02:00:00:00:00:01, PFC 3", "packet 3: b from 02:00:00:00:00:01, PFC 2"}
			equal(t, want, summary(speakers))
		})
	}
}

func TestBadCapturesNameTheCause(t *testing.T) {
	le := binary.LittleEndian
	frame := frameFrom("a")
	for want, file := range map[string][]byte{
		"not a pcap":            []byte("interface Ethernet0\n"),
		"link type 105":         pcapFile(le, 105, frame),
		"packet 1: broken LLDP": pcapFile(le, 1, rawFrame()),
		"tcpdump -s 0":          slices.Concat(pcapFile(le, 1), words(le, 0, 0, len(frame), 300), frame),
		"above the limit":       append(pcapFile(le, 1), words(le, 0, 0, -1, -1)...),
		"contradicts itself":    append(pcapngFile(le), block(le, 6, words(le, 7, 0, 0, 0, 0))...),
	} {
		if _, err := ReadCapture(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACutCaptureKeepsWhatCameBefore(t *testing.T) {
	le := binary.LittleEndian
	first, second := frameFrom("a", pfcField(1)), frameFrom("a", pfcField(2))
	for _, files := range [][2][]byte{
		{pcapFile(le, 1, first), pcapFile(le, 1, first, second)},
		{pcapngFile(le, first), pcapngFile(le, first, second)},
	} {
		for size := len(files[0]) + 1; size < len(files[1]); size++ {
			speakers, err := ReadCapture(bytes.NewReader(files[1][:size]))
			if !errors.Is(err, ErrCutShort) {
				t.Fatalf("cut at %d: %v", size, err)
			}
			equal(t, []string{"packet 1: a from 02:00:00:00:00:01, PFC 1"}, summary(speakers))
		}
	}
}

func TestCorpus(t *testing.T) {
	corpus := os.Getenv("ROCE_HOST_CORPUS")
	if corpus == "" {
		t.Skip("ROCE_HOST_CORPUS is not set")
	}
	read := func(t *testing.T, name string) []byte {
		b, err := os.ReadFile(filepath.Join(corpus, "lldp", name))
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	var labels []struct {
		File, Port string
		PFC        []dcb.Priority
		MTU        *uint16
		ETS        map[dcb.Priority]uint8
	}
	if err := json.Unmarshal(read(t, "expected.json"), &labels); err != nil || len(labels) == 0 {
		t.Fatalf("no labels: %v", err)
	}
	for _, want := range labels {
		t.Run(want.File+"/"+want.Port, func(t *testing.T) {
			speakers, err := ReadCapture(bytes.NewReader(read(t, want.File)))
			i := slices.IndexFunc(speakers, func(s Speaker) bool { return s.PortID.Value == want.Port })
			if err != nil || i < 0 {
				t.Fatalf("port not found: %v", err)
			}
			got := speakers[i].DCBX()
			if want.PFC != nil {
				equal(t, want.PFC, got.PFC.Enabled.Priorities())
			}
			if want.MTU != nil {
				equal(t, want.MTU, speakers[i].MaxFrameSize)
			}
			for p, share := range want.ETS {
				equal(t, share, got.ETS.Bandwidth[got.ETS.ClassOf[p]])
			}
		})
	}
}

func FuzzReadCapture(f *testing.F) {
	f.Add(pcapFile(binary.LittleEndian, 1, ieeeFrame(), ceeFrame()))
	f.Add(pcapngFile(binary.BigEndian, ieeeFrame(), ceeFrame()))
	f.Fuzz(func(t *testing.T, file []byte) {
		speakers, err := ReadCapture(bytes.NewReader(file))
		if IsCapture(file) == errors.Is(err, ErrNotCapture) {
			t.Errorf("IsCapture disagrees with %v", err)
		}
		seen := map[[2]ID]bool{}
		for _, s := range speakers {
			seen[[2]ID{s.ChassisID, s.PortID}] = true
		}
		equal(t, len(speakers), len(seen))
	})
}
