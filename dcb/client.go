package dcb

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// maxApps is what fits in the 16-bit length of the attribute around the table.
const maxApps = (1<<16 - 1 - 2*unix.NLA_HDRLEN) / sizeofAppAttr

// A Client talks to dcbnl over one socket. It is safe for concurrent use.
//
// Its errors test as [ErrNoDCB], unix.ENODEV for an unknown interface,
// fs.ErrPermission, or a [*RefusedError].
type Client struct {
	conn nlconn.Transport
}

// Open returns a Client for the calling thread's network namespace.
func Open() (*Client, error) {
	conn, err := nlconn.Dial(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn}, nil
}

// Close releases the socket.
func (c *Client) Close() error { return c.conn.Close() }

// Get reads all of a port's state in one request. A port that runs CEE alone
// takes a second one, for its peer.
func (c *Client) Get(ifname string) (State, error) {
	s, err := c.get(cmdIEEEGet, ifname)
	if err != nil || !s.lacksCEEPeer() {
		return s, err
	}
	// Like any getter that fails, this one only leaves its part absent.
	if cee, err := c.get(cmdCEEGet, ifname); err == nil {
		s.Peer.ETS, s.Peer.PFC = cee.Peer.ETS, cee.Peer.PFC
		if s.Peer.Apps == nil {
			s.Peer.Apps = cee.Peer.Apps
		}
	}
	return s, nil
}

// lacksCEEPeer reports whether the port runs CEE alone, and the IEEE reply has not told of its peer.
func (s *State) lacksCEEPeer() bool {
	onlyCEE := s.Mode != nil && *s.Mode&(ModeCEE|ModeIEEE) == ModeCEE
	return onlyCEE && s.Peer.ETS == nil && s.Peer.PFC == nil
}

// Mode reads the DCBX mode alone. A driver that has none gives [ErrNoDCB].
func (c *Client) Mode(ifname string) (Mode, error) {
	mode, err := c.askByte(request{op: "read the DCBX mode", cmd: cmdGetDCBX, ifname: ifname}, attrDCBX)
	return Mode(mode), err
}

// SetMode sets the DCBX mode. The kernel sends no event for it.
func (c *Client) SetMode(ifname string, mode Mode) error {
	return c.write("set the DCBX mode", cmdSetDCBX, ifname, nl.NewRtAttr(attrDCBX, []byte{byte(mode)}))
}

// SetPFC replaces the PFC settings. The counters are not sent.
func (c *Client) SetPFC(ifname string, pfc PFC) error {
	return c.write("set PFC", cmdIEEESet, ifname, ieeeObject(attrPFC, encodePFC(pfc)))
}

// SetETS replaces the ETS settings.
func (c *Client) SetETS(ifname string, ets ETS) error {
	return c.write("set ETS", cmdIEEESet, ifname, ieeeObject(attrETS, encodeETS(ets)))
}

// SetMaxRate replaces the rate limits of all classes.
func (c *Client) SetMaxRate(ifname string, rates MaxRate) error {
	return c.write("set the rate limits", cmdIEEESet, ifname, ieeeObject(attrMaxRate, encodeMaxRate(rates)))
}

// SetBuffers replaces the layout of the receive buffers.
func (c *Client) SetBuffers(ifname string, buffers Buffers) error {
	return c.write("set the buffers", cmdIEEESet, ifname, ieeeObject(attrBuffers, encodeBuffers(buffers)))
}

// AddApps adds entries in order, all in one message. The kernel stops at the
// first non-zero status, undoes nothing and does not say which entry it was;
// that entry may even stay listed. With no entries, nothing is sent.
func (c *Client) AddApps(ifname string, apps ...App) error {
	return c.writeApps("add APP entries", cmdIEEESet, ifname, apps)
}

// DeleteApps deletes entries, in the manner of [Client.AddApps]. ice can answer
// a successful delete with status 2, which also stops the kernel: send it one entry at a time.
func (c *Client) DeleteApps(ifname string, apps ...App) error {
	return c.writeApps("delete APP entries", cmdIEEEDelete, ifname, apps)
}

func (c *Client) writeApps(op string, cmd command, ifname string, apps []App) error {
	switch {
	case len(apps) == 0:
		return nil
	case len(apps) > maxApps:
		return fmt.Errorf("%s: %d entries given, but one message holds %d", op, len(apps), maxApps)
	}
	return c.write(op, cmd, ifname, ieeeObject(attrApps, encodeApps(apps)))
}

func (c *Client) get(cmd command, ifname string) (s State, err error) {
	err = c.ask(request{op: "read DCB", cmd: cmd, ifname: ifname}, func(payload []byte) (err error) {
		s, err = decodeState(payload)
		return err
	})
	return s, err
}

// write sends one attribute. The driver's status comes back in an attribute of the same type.
func (c *Client) write(op string, cmd command, ifname string, attr *nl.RtAttr) error {
	status, err := c.askByte(request{op: op, cmd: cmd, ifname: ifname, value: attr}, attr.Type)
	if err == nil && status != 0 {
		return &RefusedError{Op: op, Status: int8(status)}
	}
	return err
}

// askByte sends a request whose reply is one byte, in the attribute replyAttr.
func (c *Client) askByte(r request, replyAttr uint16) (value uint8, err error) {
	err = c.ask(r, func(payload []byte) (err error) {
		value, err = decodeByte(payload, replyAttr)
		return err
	})
	return value, err
}

// ask sends a request, and has decode read its reply.
func (c *Client) ask(r request, decode func(payload []byte) error) error {
	// The kernel would cut a name at a NUL, and so reach another interface.
	if len(r.ifname) >= unix.IFNAMSIZ || strings.Contains(r.ifname, "\x00") {
		return fmt.Errorf("%s: %q is no interface name: %w", r.op, r.ifname, unix.ENODEV)
	}
	answered := false
	err := c.conn.Do(r.encode(), func(payload []byte) error {
		answered = true
		return decode(payload)
	})
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return fmt.Errorf("%s: %w", r.op, ErrNoDCB)
	case err != nil:
		return fmt.Errorf("%s: %w", r.op, err)
	case !answered:
		return fmt.Errorf("%s: %w", r.op, errMalformed)
	}
	return nil
}
