package nlconn

import (
	"errors"
	"os"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// pair returns a Conn whose far end is a socket of the test's own.
func pair(t *testing.T) (c *Conn, farEnd int) {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	c = &Conn{fd: fds[0], room: datagramRoom}
	t.Cleanup(func() {
		c.Close()
		unix.Close(fds[1])
	})
	return c, fds[1]
}

func TestOnlyTheKernelCanAnswer(t *testing.T) {
	c, farEnd := pair(t)
	if _, err := unix.Write(farEnd, reply(unix.NLMSG_DONE, unix.NLM_F_MULTI, 1, u32(0))); err != nil {
		t.Fatal(err)
	}
	if err := c.Do(nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP), nil); !errors.Is(err, errCutShort) {
		t.Errorf("got %v", err)
	}
}

func TestAClosedConnRefusesEveryCall(t *testing.T) {
	c, _ := pair(t)
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{c.Do(nl.NewNetlinkRequest(unix.RTM_GETLINK, 0), nil), c.CheckStrictly(), c.Close()} {
		if !errors.Is(err, os.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}
