package nlconn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const testSeq = 7

func u32(v int) []byte { return nl.Uint32Attr(uint32(v)) }

func reply(kind, flags uint16, seq int, parts ...[]byte) []byte {
	payload := slices.Concat(parts...)
	b := u32(unix.NLMSG_HDRLEN + len(payload))
	b = binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(b, kind), flags)
	return slices.Concat(b, u32(seq), u32(0), payload, make([]byte, -len(payload)&3))
}

func TestAnswer(t *testing.T) {
	var (
		single  = reply(16, 0, testSeq, []byte("one"))
		part    = reply(16, unix.NLM_F_MULTI, testSeq, []byte("part"))
		done    = reply(unix.NLMSG_DONE, unix.NLM_F_MULTI, testSeq, u32(0))
		request = reply(16, 0, testSeq, []byte("odd length"))
		text    = nl.NewRtAttr(unix.NLMSGERR_ATTR_MSG, nl.ZeroTerminated("mtu too big")).Serialize()
		einval  = u32(-int(unix.EINVAL))

		ack         = reply(unix.NLMSG_ERROR, 0, testSeq, u32(0))
		interrupted = reply(16, unix.NLM_F_DUMP_INTR, testSeq)
		failedDone  = reply(unix.NLMSG_DONE, unix.NLM_F_ACK_TLVS, testSeq, einval, text)
		stale       = reply(unix.NLMSG_ERROR, 0, testSeq-1, einval)
		refusal     = reply(unix.NLMSG_ERROR, 0, testSeq, einval, request)
		explained   = reply(unix.NLMSG_ERROR, unix.NLM_F_ACK_TLVS, testSeq, einval, request, text)
		capped      = reply(unix.NLMSG_ERROR, unix.NLM_F_ACK_TLVS|unix.NLM_F_CAPPED, testSeq,
			einval, request[:16], text)
	)
	for name, c := range map[string]struct {
		flags     uint16
		datagrams [][]byte
		silence   bool // the answer ends only because nothing more is queued
		want      string
	}{
		"one reply":             {0, [][]byte{single}, false, "<nil>"},
		"write without ack":     {0, nil, true, "<nil>"},
		"reply, then ack":       {unix.NLM_F_ACK, [][]byte{single, ack}, false, "<nil>"},
		"dump":                  {unix.NLM_F_DUMP, [][]byte{slices.Concat(single, part), part, done}, false, "<nil>"},
		"multi-part reply":      {0, [][]byte{part, done}, false, "<nil>"},
		"after a stale refusal": {0, [][]byte{stale, single}, false, "<nil>"},
		"unfinished dump":       {unix.NLM_F_DUMP, [][]byte{part}, true, errCutShort.Error()},
		"interrupted dump": {
			unix.NLM_F_DUMP, [][]byte{interrupted, part, done}, false, nl.ErrDumpInterrupted.Error(),
		},
		"dump that fails":   {unix.NLM_F_DUMP, [][]byte{part, failedDone}, false, "invalid argument: mtu too big"},
		"refusal":           {0, [][]byte{refusal}, false, "invalid argument"},
		"refusal with text": {0, [][]byte{explained}, false, "invalid argument: mtu too big"},
		"capped refusal":    {0, [][]byte{capped}, false, "invalid argument: mtu too big"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAnswer(unix.NlMsghdr{Seq: testSeq, Flags: c.flags})
			for i, datagram := range c.datagrams {
				if a.complete {
					t.Fatalf("complete before datagram %d", i)
				}
				a.take(datagram)
			}
			if a.complete == c.silence {
				t.Errorf("complete = %v", a.complete)
			}
			err := a.err
			if !a.complete {
				err = a.atSilence()
			}
			if got := fmt.Sprint(err); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestErrorUnwrapsToItsErrno(t *testing.T) {
	if err := decodeError(message{payload: u32(-int(unix.ENODEV))}); !errors.Is(err, unix.ENODEV) {
		t.Errorf("got %v", err)
	}
}

func TestAttrs(t *testing.T) {
	nested := nl.NewRtAttr(11|unix.NLA_F_NESTED, []byte("a")).Serialize()
	for want, b := range map[string][]byte{
		"11=a 11=a ": slices.Concat(nested, nested[:5]), // the last one lacks its padding
		"11=a ":      slices.Concat(nested, nested[:4]),
		"":           slices.Concat(make([]byte, 4), nested),
	} {
		got := ""
		for kind, value := range Attrs(b) {
			got += fmt.Sprintf("%d=%s ", kind, value)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestShortValuesReadAsZero(t *testing.T) {
	ones := slices.Repeat([]byte{0xff}, 8)
	if got := fmt.Sprint(Uint8(nil), Uint16(ones[:1]), Uint32(ones[:3]), Uint64(ones[:7])); got != "0 0 0 0" {
		t.Errorf("got %s", got)
	}
	got := fmt.Sprintf("%x %x %x %x", Uint8(ones), Uint16(ones), Uint32(ones), Uint64(ones))
	if got != "ff ffff ffffffff ffffffffffffffff" {
		t.Errorf("got %s", got)
	}
}

func FuzzAnswer(f *testing.F) {
	text := nl.NewRtAttr(1, []byte("text")).Serialize()
	f.Add(reply(unix.NLMSG_ERROR, unix.NLM_F_ACK_TLVS, testSeq, u32(-1), reply(16, 0, 0), text))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		a := newAnswer(unix.NlMsghdr{Seq: testSeq})
		if !a.take(datagram) && a.complete {
			t.Error("completed by another request's reply")
		}
		total := 0
		for _, value := range Attrs(datagram) {
			total += unix.NLA_HDRLEN + len(value)
		}
		if total > len(datagram) {
			t.Errorf("%d bytes of attributes in %d", total, len(datagram))
		}
	})
}
