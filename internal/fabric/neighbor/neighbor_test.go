package neighbor

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/fabric"
)

func tlv(kind int, value ...byte) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(kind<<9|len(value))), value...)
}

// frame is from port Ethernet1 of a switch, whose MAC ends in id.
func frame(id byte, name string, more ...[]byte) []byte {
	header := []byte{1, 0x80, 0xc2, 0, 0, 0xe, 2, 0, 0, 0, 0, id, 0x88, 0xcc}
	return slices.Concat(header, tlv(1, 4, 2, 0, 0, 0, 0, id), tlv(2, []byte("\x05Ethernet1")...), tlv(3, 0, 120),
		tlv(5, []byte(name)...), slices.Concat(more...), tlv(0))
}

// dcbx has PFC on 3, DSCP 26 on priority 3, which is in class 1 with 60%, a strict class 2, and frames of 9216 bytes.
func dcbx() []byte {
	ieee := func(subtype byte, value ...byte) []byte {
		return tlv(127, append([]byte{0, 0x80, 0xc2, subtype}, value...)...)
	}
	return slices.Concat(
		ieee(11, 8, 1<<3),
		ieee(12, 0, 3<<5|5, 0, 26),
		ieee(9, 0, 0, 0x01, 0, 0x20, 40, 60, 0, 0, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 0, 0),
		tlv(127, 0, 0x12, 0x0f, 4, 0x24, 0),
	)
}

func capture(frames ...[]byte) string {
	var file bytes.Buffer
	_ = binary.Write(&file, binary.LittleEndian, []uint32{0xa1b2c3d4, 4<<16 | 2, 0, 0, 65535, 1})
	for _, f := range frames {
		_ = binary.Write(&file, binary.LittleEndian, []uint32{0, 0, uint32(len(f)), uint32(len(f))})
		file.Write(f)
	}
	return file.String()
}

func TestACaptureIsReadAsItsSwitch(t *testing.T) {
	content := capture(frame(1, "host"), frame(2, "leaf1", dcbx()))
	sw, err := Dialect().Read(content)
	if err != nil || !Dialect().Recognize(content) || sw.Hostname != "leaf1" || len(sw.Ports) != 2 {
		t.Fatalf("got %+v, %v", sw, err)
	}
	port := sw.Ports[1]
	shares := []fabric.Share{port.Queues[1].Share.Value, port.Queues[2].Share.Value}
	if port.Name != "Ethernet1" || port.PFC.Value != dcb.SetOf(3) || port.DSCP[26].Value != 3 ||
		port.QueueOf[3].Value != 1 || !port.MTU.Known() ||
		!slices.Equal(shares, []fabric.Share{{Weight: 60}, {Strict: true}}) {
		t.Errorf("got %+v with the shares %v", port, shares)
	}
	if sw.Ports[0].PFC.Known() {
		t.Error("a neighbour without DCBX is taken to say something of PFC")
	}
	if _, err := Dialect().Read(capture()); err == nil {
		t.Error("a capture without LLDP is taken for a switch")
	}
}

func TestWhatIsHeardLastsForItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heard := Heard{5: {Since: time.Now()}}
		want := func(when string, hasNeighbor, hasListened bool) {
			t.Helper()
			if neighbor, listened := heard.Of(5); (neighbor != nil) != hasNeighbor || listened != hasListened {
				t.Errorf("%s: got %v, %t", when, neighbor, listened)
			}
		}
		want("at first", false, false)
		heard.Add(lldp.Heard{Ifindex: 5, Frame: frame(1, "leaf1"), Neighbor: lldp.Neighbor{TTL: time.Minute}})
		want("after a frame", true, true)
		time.Sleep(time.Minute)
		want("once that has expired", false, true)
	})
}

// A fakeSocket gives its frames in turn, and then waits for the context or, if that never ends, is closed.
type fakeSocket struct{ frames []lldp.Heard }

func (*fakeSocket) Add(int) error { return nil }
func (*fakeSocket) Close() error  { return nil }

func (s *fakeSocket) Next(ctx context.Context) (next lldp.Heard, _ error) {
	switch {
	case len(s.frames) > 0:
		next, s.frames = s.frames[0], s.frames[1:]
		return next, nil
	case ctx.Done() != nil:
		<-ctx.Done()
	}
	return next, os.ErrClosed
}

func from(index int, name string, ttl time.Duration) lldp.Heard {
	return lldp.Heard{Ifindex: index, Frame: frame(1, name), Neighbor: lldp.Neighbor{TTL: ttl}}
}

func TestACommandListensUntilAllAreHeardOrItsPatienceEnds(t *testing.T) {
	for waits, last := range map[time.Duration]lldp.Heard{0: from(6, "b", time.Hour), Patience: from(6, "goodbye", 0)} {
		synctest.Test(t, func(t *testing.T) {
			start, silent := time.Now(), -1
			socket := &fakeSocket{[]lldp.Heard{from(5, "a", time.Hour), from(5, "a", time.Hour), last}}
			err := Heard{}.await(t.Context(), socket, []int{5, 6}, func(n int) { silent = n })
			if err != nil || time.Since(start) != waits || (silent == 0) != (waits == 0) {
				t.Errorf("%d were silent after %s, %v", silent, time.Since(start), err)
			}
		})
	}
}

func TestAMonitorTellsOnlyOfNews(t *testing.T) {
	socket := &fakeSocket{[]lldp.Heard{
		from(5, "leaf1", time.Hour), from(5, "leaf1", time.Hour), // The second says the same.
		from(7, "leaf1", time.Second), from(7, "leaf1", time.Second), // These are soon out of date.
		from(5, "leaf2", time.Hour), from(6, "not listened on", time.Hour),
	}}
	var told []int
	m := &Monitor{Soon: time.Minute, Changed: func(index int) { told = append(told, index) }, socket: socket}
	m.ListenOn([]int{5, 7})
	m.hear(socket)
	m.ListenOn([]int{5})
	if neighbor, _ := m.Heard().Of(5); !slices.Equal(told, []int{5, 7, 7, 5}) || neighbor.SystemName != "leaf2" {
		t.Errorf("it told of %v, and has heard %v", told, neighbor)
	}
	m.Stop()
	if len(m.Heard()) > 0 {
		t.Errorf("it still has %v", m.Heard())
	}
}
