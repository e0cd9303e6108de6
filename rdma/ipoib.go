package rdma

import (
	"fmt"
	"net"
)

// IPoIBMode reads an interface's mode. One that is not IPoIB gives fs.ErrNotExist.
func (f FS) IPoIBMode(ifname string) (IPoIBMode, error) {
	return readParsed(f.ipoibModePath(ifname), parseIPoIBMode)
}

// SetIPoIBMode sets the mode, which also moves the MTU: set that afterwards.
// Connected mode on an adapter without it gives unix.EINVAL; see [CanConnect].
func (f FS) SetIPoIBMode(ifname string, mode IPoIBMode) error {
	if _, err := parseIPoIBMode(string(mode)); err != nil {
		return err
	}
	return writeFile(f.ipoibModePath(ifname), string(mode))
}

func (f FS) ipoibModePath(ifname string) string { return f.path("sys/class/net", ifname, "mode") }

func parseIPoIBMode(text string) (IPoIBMode, error) {
	if mode := IPoIBMode(text); mode == Datagram || mode == Connected {
		return mode, nil
	}
	return "", fmt.Errorf("%q is no IPoIB mode", text)
}

// CanConnect reports whether an IPoIB address, an interface's own or a
// neighbour's, offers connected mode (the RC flag of RFC 4755).
func CanConnect(addr net.HardwareAddr) bool {
	const addrLen, reliableConnected = 20, 0x80
	return len(addr) == addrLen && addr[0]&reliableConnected != 0
}
