// Command bare makes the kernel calls of a cold apply of the default policy, on
// every port that has an RDMA device, and decides nothing. It is the floor that
// the benchmarks measure roce-host against.
package main

import (
	"os"
	"unsafe"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/nlconn"
	"github.com/roce-host/roce-host/rdma"
)

func check(err error) {
	if err != nil {
		println(err.Error())
		os.Exit(1)
	}
}

func get[T any](value T, err error) T {
	check(err)
	return value
}

func link(kind, flags, index int, attributes ...*nl.RtAttr) *nl.NetlinkRequest {
	request := nl.NewNetlinkRequest(kind, flags)
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(index)
	request.AddData(header)
	for _, attribute := range attributes {
		request.AddData(attribute)
	}
	return request
}

func readPause(socket int, name string) {
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *[4]uint32
		_    [16]byte
	}{data: &[4]uint32{unix.ETHTOOL_GPAUSEPARAM}}
	copy(request.name[:], name)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		check(errno)
	}
}

func main() {
	route := get(nlconn.Dial(unix.NETLINK_ROUTE))
	qos := get(dcb.Open())
	devices := get(rdma.Open())
	// The least that leaves configfs clean is to make each device's folder once, and to remove it once.
	files := rdma.FS{KeepConfigfs: true}
	socket := get(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	check(route.Do(link(unix.RTM_GETLINK, unix.NLM_F_DUMP, 0), nil))
	ports := get(devices.Ports())
	for _, port := range ports {
		get(unix.IoctlGetEthtoolDrvinfo(socket, port.Netdev))
		get(qos.Get(port.Netdev))
		readPause(socket, port.Netdev)
		get(files.Defaults(port))
		get(devices.Users(port))
	}

	apps := make([]dcb.App, dcb.NumDSCPs)
	for d := range apps {
		apps[d] = dcb.DSCPApp(dcb.DSCP(d), 0)
	}
	apps[26].Priority, apps[48].Priority = 3, 6
	ets := dcb.ETS{Schedule: dcb.Schedule{
		ClassOf: [8]dcb.Class{3: 1, 6: 2}, TSA: [8]dcb.TSA{dcb.TSAETS, dcb.TSAETS}, Bandwidth: [8]uint8{50, 50},
	}}
	mtu := nl.NewRtAttr(unix.IFLA_MTU, nl.Uint32Attr(9000))

	for _, port := range ports {
		name := port.Netdev
		get(devices.Users(port))
		check(route.Do(link(unix.RTM_SETLINK, unix.NLM_F_ACK, port.NetdevIndex, mtu), nil))
		check(route.Do(link(unix.RTM_GETLINK, 0, port.NetdevIndex), nil))
		for _, entries := range [][]dcb.App{apps[:1], apps[1:]} { // trust, and then the map
			check(qos.AddApps(name, entries...))
			get(qos.Get(name))
		}
		check(qos.SetETS(name, ets))
		get(qos.Get(name))
		check(qos.SetPFC(name, dcb.PFC{Enabled: dcb.SetOf(3), Classes: 8}))
		get(qos.Get(name))
		readPause(socket, name)
		check(files.SetDefaultToS(port, 106))
		get(files.Defaults(port))
		check(files.RemoveConfigfs(port))
	}
}
