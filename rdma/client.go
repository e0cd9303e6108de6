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

// transport is an nlconn.Conn, or a test's stand-in for the kernel.
type transport interface {
	Do(req *nl.NetlinkRequest, each func(payload []byte) error) error
	Close() error
}

// A Client talks to RDMA netlink over one socket. It needs no privilege, and is safe for concurrent use.
type Client struct {
	mu     sync.Mutex
	conn   transport // nil until the RDMA core is there
	closed bool
}

// Open returns a Client for the calling thread's network namespace. On a kernel
// without RDMA the Client has no ports, until the modules are loaded.
func Open() (*Client, error) {
	c := &Client{}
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

func (c *Client) connect() (transport, error) {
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
	if errors.Is(err, unix.EPROTONOSUPPORT) && len(rdmamap.GetRdmaDeviceList()) == 0 {
		return nil, ErrNoRDMA
	}
	if err != nil {
		return nil, fmt.Errorf("open RDMA netlink: %w", err)
	}
	c.conn = conn
	return conn, nil
}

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
