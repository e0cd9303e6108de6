package host

import (
	"fmt"
	"unsafe"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// DriverInfo is what ethtool -i shows.
type DriverInfo struct{ Name, Version, Firmware, Bus string }

// Pause is global (802.3x) flow control.
type Pause struct {
	Autoneg bool `json:"autoneg"`
	RX      bool `json:"rx"`
	TX      bool `json:"tx"`
}

// ethtoolIoctl uses safchain/ethtool only for what needs string tables. That
// library hands the kernel stack addresses as integers, which go stale if the
// stack grows during a call, and then returns empty data without an error.
type ethtoolIoctl struct {
	socket  int
	library *ethtool.Ethtool
}

func openEthtool() (*ethtoolIoctl, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a socket for ethtool: %w", err)
	}
	library, err := ethtool.NewEthtool()
	if err != nil {
		_ = unix.Close(socket)
		return nil, fmt.Errorf("open a socket for ethtool: %w", err)
	}
	return &ethtoolIoctl{socket, library}, nil
}

func (e *ethtoolIoctl) close() error {
	e.library.Close()
	return unix.Close(e.socket)
}

// growStack makes room for all that the library will put on the stack.
//
//go:noinline
func growStack(at int) byte { //nolint:unparam // the result keeps the frame from being optimised away
	var frame [64 << 10]byte
	frame[at] = 1
	return frame[len(frame)-1-at]
}

func (e *ethtoolIoctl) DriverInfo(name string) (DriverInfo, error) {
	info, err := unix.IoctlGetEthtoolDrvinfo(e.socket, name)
	if err != nil {
		return DriverInfo{}, err
	}
	s := unix.ByteSliceToString
	return DriverInfo{s(info.Driver[:]), s(info.Version[:]), s(info.Fw_version[:]), s(info.Bus_info[:])}, nil
}

// pauseParam is struct ethtool_pauseparam.
type pauseParam struct{ command, autoneg, rx, tx uint32 }

func (e *ethtoolIoctl) pauseIoctl(name string, param *pauseParam) error {
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *pauseParam
		_    [16]byte // the rest of struct ifreq's union
	}{data: param}
	copy(request.name[:unix.IFNAMSIZ-1], name)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(e.socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}

func (e *ethtoolIoctl) Pause(name string) (Pause, error) {
	param := pauseParam{command: unix.ETHTOOL_GPAUSEPARAM}
	err := e.pauseIoctl(name, &param)
	return Pause{param.autoneg != 0, param.rx != 0, param.tx != 0}, err
}

func (e *ethtoolIoctl) SetPause(name string, pause Pause) error {
	bit := func(on bool) uint32 {
		if on {
			return 1
		}
		return 0
	}
	return e.pauseIoctl(name, &pauseParam{unix.ETHTOOL_SPAUSEPARAM, bit(pause.Autoneg), bit(pause.RX), bit(pause.TX)})
}

func (e *ethtoolIoctl) PrivateFlag(name, flag string) (bool, error) {
	growStack(0)
	flags, err := e.library.PrivFlags(name)
	return flags[flag], err
}

func (e *ethtoolIoctl) SetPrivateFlag(name, flag string, on bool) error {
	growStack(0)
	return e.library.UpdatePrivFlags(name, map[string]bool{flag: on})
}

func (e *ethtoolIoctl) Statistics(name string) (map[string]uint64, error) {
	growStack(0)
	return e.library.Stats(name)
}
