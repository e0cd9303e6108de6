package nlconn

import (
	"os"

	"golang.org/x/sys/unix"
)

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
