package rdma

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/Mellanox/rdmamap"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// ErrNoRDMA means that the kernel's RDMA core is not loaded.
var ErrNoRDMA = errors.New("the kernel's RDMA modules are not loaded")

// A Client talks to RDMA netlink over one socket. It needs no privilege, and is safe for concurrent use.
type Client struct {
	files FS // where it finds /proc, /sys and /dev

	mu     sync.Mutex
	conn   nlconn.Transport // nil until the RDMA core is there
	closed bool
}

// Open returns a Client for the calling thread's network namespace. On a kernel
// without RDMA the Client has no ports, until the modules are loaded.
func Open() (*Client, error) { return OpenAt("") }

// OpenAt is [Open] for a program in a container, to which the host's /proc, /sys and /dev are given below
// the folder root. The kernel names only those owners of queue pairs that are in the caller's PID namespace,
// so the container should share the host's.
func OpenAt(root string) (*Client, error) {
	c := &Client{files: FS{Root: root}}
	if _, err := c.connect(); err != nil && !errors.Is(err, ErrNoRDMA) {
		return nil, err
	}
	return c, nil
}

// Close releases the socket.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

// connect returns the socket. It opens one if there is none yet, since the RDMA core may have been loaded by now.
func (c *Client) connect() (nlconn.Transport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return nil, os.ErrClosed
	case c.conn != nil:
		return c.conn, nil
	}
	conn, err := nlconn.Dial(unix.NETLINK_RDMA)
	// A sandbox can deny the protocol on a host whose devices are at work.
	if errors.Is(err, unix.EPROTONOSUPPORT) && !c.files.hasDevices() {
		return nil, ErrNoRDMA
	}
	if err != nil {
		return nil, fmt.Errorf("open RDMA netlink: %w", err)
	}
	c.conn = conn
	return conn, nil
}

// hasDevices reports whether sysfs shows an RDMA device.
func (f FS) hasDevices() bool {
	if f.Root == "" {
		return len(rdmamap.GetRdmaDeviceList()) > 0
	}
	// rdmamap cannot look below another root.
	devices, _ := os.ReadDir(f.path(rdmamap.RdmaClassDir))
	return len(devices) > 0
}

// do sends a request, and calls each with the payload of every reply.
func (c *Client) do(req *nl.NetlinkRequest, each func(payload []byte)) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	return conn.Do(req, func(payload []byte) error {
		each(payload)
		return nil
	})
}

// ExclusiveNetns reports whether each RDMA device belongs to one network
// namespace ("rdma system set netns exclusive"), and is not shared by all.
func (c *Client) ExclusiveNetns() (exclusive bool, err error) {
	err = c.do(newRequest(cmdSystem, 0), func(payload []byte) {
		for kind, value := range nlconn.Attrs(payload) {
			if kind == attrNetnsShared {
				exclusive = nlconn.Uint8(value) == 0
			}
		}
	})
	if err != nil {
		return false, fmt.Errorf("read the RDMA namespace mode: %w", err)
	}
	return exclusive, nil
}
