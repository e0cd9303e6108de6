// Package nlconn carries netlink requests over one long-lived socket.
//
// Requests are built with github.com/vishvananda/netlink/nl. Unlike that
// package's Execute, a request here opens no socket, sets no deadline and
// allocates no receive buffer: it costs one send, and one receive for each
// datagram of the answer.
package nlconn

import (
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const (
	// The kernel fills a dump's datagrams up to 32 KiB, unless one object needs more.
	datagramRoom = 32 << 10
	// A request is sent this many times before its answer is given up as ever-changing.
	maxAttempts = 10
)

var (
	errTruncated = errors.New("netlink: the reply outgrew its buffer")
	errCutShort  = errors.New("netlink: the kernel did not finish its reply")
)

// buffers holds the receive buffers. Each call of Do needs its own, since calls can nest.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A Transport carries requests. It is a [*Conn], or a test's stand-in for the kernel.
type Transport interface {
	Do(req *nl.NetlinkRequest, each func(payload []byte) error) error
	Close() error
}

// A Conn is a netlink socket for requests to the kernel. It is safe for concurrent use.
type Conn struct {
	mu   sync.Mutex
	fd   int // -1 once closed
	seq  uint32
	room int // the largest datagram to expect
}

// Dial opens a socket of a protocol such as unix.NETLINK_ROUTE, in the calling thread's network namespace.
func Dial(protocol int) (*Conn, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, os.NewSyscallError("netlink socket", err)
	}
	// Only the error text is lost on a kernel that lacks the option.
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_EXT_ACK, 1)
	return &Conn{fd: fd, room: datagramRoom}, nil
}

// CheckStrictly has the kernel validate dump requests in full, and apply the filters in them.
// Without it, the kernel ignores most filters. It fails before Linux 4.20.
func (c *Conn) CheckStrictly() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return os.ErrClosed
	}
	return os.NewSyscallError("setsockopt", unix.SetsockoptInt(c.fd, unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1))
}

// Close releases the socket. Later calls fail with os.ErrClosed.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return os.ErrClosed
	}
	fd := c.fd
	c.fd = -1
	return unix.Close(fd)
}

// Do sends req, and calls each with the payload of every reply: what follows
// the netlink header. A payload is valid only during that call. each may be
// nil, and may itself call Do.
//
// NLM_F_ACK is never needed, and costs a second receive where there is a reply.
// A refusal is an [*Error]. A dump that a concurrent change interrupted is
// repeated, so each sees one consistent dump, or Do fails with
// nl.ErrDumpInterrupted.
func (c *Conn) Do(req *nl.NetlinkRequest, each func(payload []byte) error) error {
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)

	if err := c.exchange(req, buf); err != nil || each == nil {
		return err
	}
	for m := range messages(*buf) {
		if m.kind < unix.NLMSG_MIN_TYPE {
			continue
		}
		if err := each(m.payload); err != nil {
			return err
		}
	}
	return nil
}

// exchange leaves the whole answer to req in buf.
func (c *Conn) exchange(req *nl.NetlinkRequest, buf *[]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return os.ErrClosed
	}
	for attempt := 1; ; attempt++ {
		c.seq++
		req.Seq = c.seq
		// An unconnected netlink socket sends to the kernel.
		if _, err := unix.Write(c.fd, req.Serialize()); err != nil {
			return os.NewSyscallError("netlink send", err)
		}
		err := c.receive(newAnswer(req.NlMsghdr), buf)
		worthRepeating := errors.Is(err, errTruncated) || errors.Is(err, nl.ErrDumpInterrupted)
		if !worthRepeating || attempt == maxAttempts {
			return err
		}
	}
}

// receive never waits: the kernel answers within the send, and queues the next
// part of a dump within the receive of the one before.
func (c *Conn) receive(a answer, buf *[]byte) error {
	*buf = (*buf)[:0]
	for !a.complete {
		*buf = slices.Grow(*buf, c.room)
		free := (*buf)[len(*buf):cap(*buf)]
		n, sender, err := unix.Recvfrom(c.fd, free, unix.MSG_TRUNC)
		switch {
		case errors.Is(err, unix.EAGAIN):
			return a.atSilence()
		case err != nil:
			return os.NewSyscallError("netlink receive", err)
		case !isKernel(sender): // Another process has no say in the answer.
		case n > len(free): // MSG_TRUNC has given the datagram's full length.
			c.room = n
			a.err = errTruncated
		case a.take(free[:n]):
			*buf = (*buf)[:len(*buf)+min(align(n), len(free))]
		}
	}
	return a.err
}

func isKernel(sender unix.Sockaddr) bool {
	address, ok := sender.(*unix.SockaddrNetlink)
	return ok && address.Pid == nl.PidKernel
}
