package rdma

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// A Protocol is what a port speaks on the wire.
type Protocol string

// The protocols that the kernel names. Others, such as Amazon's EFA, are "".
const (
	RoCE       Protocol = "RoCE"
	InfiniBand Protocol = "InfiniBand"
	IWARP      Protocol = "iWARP"
	OmniPath   Protocol = "Omni-Path"
	USNIC      Protocol = "usNIC"
)

// A Port is one port of an RDMA device.
type Port struct {
	Device      string
	DeviceIndex uint32 // survives a rename; a recreated device gets a new one
	Number      uint32 // from 1
	NetdevIndex int    // 0 if it has no netdev in this namespace, as is usual on InfiniBand
	Netdev      string
	Active      bool
	Protocol    Protocol
	Firmware    string
	NodeGUID    uint64
}

// String gives "mlx5_0/1", as iproute2's rdma does.
func (p Port) String() string { return fmt.Sprintf("%s/%d", p.Device, p.Number) }

// Ports lists the ports of all devices, in one request and one more for each
// port. If some cannot be read, it returns the others beside the error.
func (c *Client) Ports() ([]Port, error) {
	var lastPorts []Port
	err := c.do(newRequest(cmdDevice, unix.NLM_F_DUMP), func(payload []byte) {
		lastPorts = append(lastPorts, decodeDevice(payload))
	})
	if errors.Is(err, ErrNoRDMA) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("list RDMA devices: %w", err)
	}

	ports := make([]Port, 0, len(lastPorts))
	var errs []error
	for _, last := range lastPorts {
		for i := range last.Number {
			p := last
			p.Number = i + 1
			// A dump of ports would end in silence at one that fails.
			err := c.do(newRequest(cmdPort, 0, p.deviceAttr(), p.portAttr()), p.decode)
			switch {
			case err == nil:
				ports = append(ports, p)
			case errors.Is(err, unix.ENODEV) || c.isGone(p): // The device was removed after the dump.
			default:
				errs = append(errs, fmt.Errorf("read RDMA port %s: %w", p, err))
			}
		}
	}
	return ports, errors.Join(errs...)
}

// isGone tells a device that was removed from one that fails: both can give EINVAL.
func (c *Client) isGone(p Port) bool {
	return errors.Is(c.do(newRequest(cmdDevice, 0, p.deviceAttr()), func([]byte) {}), unix.EINVAL)
}

// decodeDevice returns what the device's ports share, with the number of the last.
func decodeDevice(payload []byte) (p Port) {
	for kind, value := range nlconn.Attrs(payload) {
		switch kind {
		case attrDeviceIndex:
			p.DeviceIndex = nlconn.Uint32(value)
		case attrDeviceName:
			p.Device = nlconn.String(value)
		case attrPortIndex:
			p.Number = nlconn.Uint32(value)
		case attrFirmware:
			p.Firmware = nlconn.String(value)
		case attrNodeGUID:
			p.NodeGUID = nlconn.Uint64(value)
		case attrProtocol:
			p.Protocol = protocols[nlconn.String(value)]
		}
	}
	return p
}

// protocols has the protocols by the kernel's names for them.
var protocols = map[string]Protocol{"roce": RoCE, "ib": InfiniBand, "iw": IWARP, "opa": OmniPath, "usnic": USNIC}

// decode adds what the reply about one port says, to what the reply about its device has said.
func (p *Port) decode(payload []byte) {
	const active, activeDefer = 4, 5
	hasSubnet := false
	for kind, value := range nlconn.Attrs(payload) {
		switch kind {
		case attrPortState:
			state := nlconn.Uint8(value)
			p.Active = state == active || state == activeDefer
		case attrNetdevIndex:
			p.NetdevIndex = int(nlconn.Uint32(value))
		case attrNetdevName:
			p.Netdev = nlconn.String(value)
		case attrSubnetPrefix:
			hasSubnet = true
		}
	}
	// A device reports the protocol of its first port, but mlx4 can have one of each.
	switch {
	case p.Protocol == RoCE && hasSubnet:
		p.Protocol = InfiniBand
	case p.Protocol == InfiniBand && !hasSubnet:
		p.Protocol = RoCE
	}
}
