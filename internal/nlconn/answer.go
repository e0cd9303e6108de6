package nlconn

import (
	"encoding/binary"
	"iter"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// An Error is the kernel's refusal of a request. It unwraps to its errno.
type Error struct {
	Errno unix.Errno
	Text  string // the kernel's own explanation; often empty
}

func (e *Error) Error() string {
	if e.Text == "" {
		return e.Errno.Error()
	}
	return e.Errno.Error() + ": " + e.Text
}

func (e *Error) Unwrap() error { return e.Errno }

// A message is one netlink message of a datagram.
type message struct {
	kind, flags uint16
	seq         uint32
	payload     []byte
}

// messages yields the messages of a datagram. It stops at the first one that does not fit.
func messages(b []byte) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := b; len(rest) >= unix.NLMSG_HDRLEN; {
			size := int(binary.NativeEndian.Uint32(rest))
			if size < unix.NLMSG_HDRLEN || size > len(rest) {
				return
			}
			m := message{
				kind:    binary.NativeEndian.Uint16(rest[4:]),
				flags:   binary.NativeEndian.Uint16(rest[6:]),
				seq:     binary.NativeEndian.Uint32(rest[8:]),
				payload: rest[unix.NLMSG_HDRLEN:size:size],
			}
			if !yield(m) {
				return
			}
			rest = skip(rest, size)
		}
	}
}

// An answer follows the replies to one request until they are complete.
type answer struct {
	seq      uint32
	needsEnd bool // An acknowledgement or NLMSG_DONE is due.
	complete bool
	err      error // nil unless the kernel has refused the request, or the answer is unusable
}

func newAnswer(req unix.NlMsghdr) answer {
	isDump := req.Flags&unix.NLM_F_DUMP == unix.NLM_F_DUMP
	return answer{seq: req.Seq, needsEnd: isDump || req.Flags&unix.NLM_F_ACK != 0}
}

// take notes the messages of a datagram. It reports whether they belong to this answer, and not to an abandoned one.
func (a *answer) take(datagram []byte) (ours bool) {
	for m := range messages(datagram) {
		if m.seq != a.seq {
			return false
		}
	}
	for m := range messages(datagram) {
		ours = true
		if m.flags&unix.NLM_F_DUMP_INTR != 0 {
			a.err = nl.ErrDumpInterrupted
		}
		switch {
		case m.kind == unix.NLMSG_ERROR || m.kind == unix.NLMSG_DONE:
			a.complete = true
			if err := decodeError(m); err != nil {
				a.err = err
			}
		case m.flags&unix.NLM_F_MULTI != 0:
			a.needsEnd = true
		case !a.needsEnd:
			a.complete = true
		}
	}
	return ours
}

// atSilence gives the result when nothing more is queued, which is how a write without NLM_F_ACK succeeds.
func (a *answer) atSilence() error {
	if a.err == nil && a.needsEnd {
		return errCutShort
	}
	return a.err
}

// decodeError reads the code that opens both NLMSG_ERROR and NLMSG_DONE.
func decodeError(m message) error {
	code := int32(Uint32(m.payload))
	if code >= 0 {
		return nil
	}
	refusal := &Error{Errno: unix.Errno(-code)}
	if m.flags&unix.NLM_F_ACK_TLVS == 0 {
		return refusal
	}
	rest := m.payload[4:]
	if m.kind == unix.NLMSG_ERROR {
		// The request is echoed before the attributes: all of it, or its header alone.
		echoed := int(Uint32(rest))
		if m.flags&unix.NLM_F_CAPPED != 0 {
			echoed = unix.NLMSG_HDRLEN
		}
		rest = skip(rest, echoed)
	}
	for kind, value := range Attrs(rest) {
		if kind == unix.NLMSGERR_ATTR_MSG {
			refusal.Text = String(value)
		}
	}
	return refusal
}
