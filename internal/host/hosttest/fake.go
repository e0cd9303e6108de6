// Package hosttest stands in for the kernel where a VM cannot: IPoIB, VFs, RoCE
// v1 and the files of vendors' drivers. Its NICs store whatever is written.
package hosttest

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/rdma"
)

// A Machine is a fake kernel, with its files in a temporary folder.
type Machine struct {
	Root      string
	NICs      []*NIC
	RDMAPorts []rdma.Port
	Network   Network
	Exclusive bool
	Writes    int // through netlink and ioctl
	// Intercept, if set, sees each write to a NIC's driver.
	Intercept Interceptor
	// ListError fails each listing of the links.
	ListError error

	t testing.TB
}

// A NIC is any netdev. Tests change its fields freely.
type NIC struct {
	host.Link
	Driver     host.DriverInfo
	DCB        *dcb.State  // nil: no DCB
	Pause      *host.Pause // nil: no pause control
	Flags      map[string]bool
	Statistics map[string]uint64
	Neighbours []host.Neighbour
	Users      []rdma.User
	// AddReplaces has a new APP entry take the place of the old one for its protocol, as mlx5 and hns3 do.
	AddReplaces bool
	// DriverError fails each request for the driver's name.
	DriverError error
}

// New returns a machine with no NICs.
func New(t testing.TB) *Machine { return &Machine{Root: t.TempDir(), t: t} }

// AddLink adds a bare netdev that is up.
func (m *Machine) AddLink(name string, kind host.Kind) *NIC {
	index := len(m.NICs) + 2
	mac := net.HardwareAddr{2, 0, 0, 0, byte(index >> 8), byte(index)}
	nic := &NIC{Link: host.Link{Index: index, Name: name, Kind: kind, Up: true, HasCarrier: true, MTU: 1500, Address: mac, PermanentMAC: mac}}
	m.NICs = append(m.NICs, nic)
	return nic
}

// AddPort adds a NIC with DCB at its defaults and, unless device is empty, a RoCE device.
func (m *Machine) AddPort(name, driver, device string) *NIC {
	nic := m.AddLink(name, "")
	nic.Driver = host.DriverInfo{Name: driver, Bus: fmt.Sprintf("0000:%02x:00.0", nic.Index)}
	nic.Pause = &host.Pause{RX: true, TX: true}
	nic.DCB = &dcb.State{
		Mode: new(dcb.ModeHost | dcb.ModeIEEE),
		ETS:  &dcb.ETS{Classes: 8, Schedule: dcb.Schedule{TSA: [8]dcb.TSA{dcb.TSAETS}, Bandwidth: [8]uint8{100}}},
		PFC:  &dcb.PFC{Classes: 8},
	}
	if device != "" {
		m.AddDevice(device, 1, nic)
	}
	return nic
}

// AddDevice adds a port of a RoCE device on nic, with rdma_cm's defaults.
func (m *Machine) AddDevice(device string, number uint32, nic *NIC) {
	m.RDMAPorts = append(m.RDMAPorts, rdma.Port{
		Device: device, DeviceIndex: uint32(len(m.RDMAPorts)), Number: number,
		NetdevIndex: nic.Index, Netdev: nic.Name, Active: true, Protocol: rdma.RoCE, NodeGUID: uint64(nic.Index),
	})
	dir := fmt.Sprintf("sys/kernel/config/rdma_cm/%s/ports/%d/", device, number)
	m.Write(dir+"default_roce_tos", "0")
	m.Write(dir+"default_roce_mode", "RoCE v2")
}

// AddGID fills a slot of the GID table of a device's first port. kind is "RoCE v2" or "IB/RoCE v1".
func (m *Machine) AddGID(device string, slot int, address, kind string, nic *NIC) {
	dir := "sys/class/infiniband/" + device + "/ports/1/"
	ip := net.ParseIP(address)
	m.Write(dir+"link_layer", "Ethernet")
	m.Write(fmt.Sprint(dir, "gids/", slot), fmt.Sprintf("%x:%x:%x:%x:%x:%x:%x:%x", []byte(ip[0:2]), []byte(ip[2:4]), []byte(ip[4:6]),
		[]byte(ip[6:8]), []byte(ip[8:10]), []byte(ip[10:12]), []byte(ip[12:14]), []byte(ip[14:16])))
	m.Write(fmt.Sprint(dir, "gid_attrs/types/", slot), kind)
	m.Write(fmt.Sprint(dir, "gid_attrs/ndevs/", slot), nic.Name)
	m.Write("sys/class/net/"+nic.Name+"/ifindex", fmt.Sprint(nic.Index))
}

// Write makes a file under the root, with the newline that the kernel adds.
func (m *Machine) Write(path, content string) {
	m.t.Helper()
	m.Mkdir(filepath.Dir(path))
	if err := os.WriteFile(filepath.Join(m.Root, path), []byte(content+"\n"), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

// Mkdir makes a folder under the root.
func (m *Machine) Mkdir(path string) {
	m.t.Helper()
	if err := os.MkdirAll(filepath.Join(m.Root, path), 0o755); err != nil {
		m.t.Fatal(err)
	}
}

// Kernel returns the machine as a kernel.
func (m *Machine) Kernel() *host.Kernel {
	return &host.Kernel{Links: links{m}, Ethtool: ethtool{m}, DCB: dcbnl{m}, RDMA: nldev{m}, Network: network{&m.Network}, Files: rdma.FS{Root: m.Root}}
}

// Scan takes a fresh look at the machine.
func (m *Machine) Scan() *host.Host {
	m.t.Helper()
	h, err := host.Scan(m.t.Context(), m.Kernel())
	if err != nil {
		m.t.Fatal(err)
	}
	return h
}

func (m *Machine) at(index int) *NIC { return m.NICs[index-2] }

func (m *Machine) named(name string) *NIC {
	return m.NICs[slices.IndexFunc(m.NICs, func(n *NIC) bool { return n.Name == name })]
}

type links struct{ *Machine }

func (m links) List() (all []*host.Link, _ error) {
	for _, nic := range m.NICs {
		link, _ := m.Get(nic.Index)
		all = append(all, link)
	}
	return all, m.ListError
}

func (m links) Get(index int) (*host.Link, error) {
	link := m.at(index).Link
	link.Egress = maps.Clone(link.Egress)
	return &link, nil
}

func (m links) SetMTU(index, mtu int) error {
	return m.write(m.at(index), WriteMTU, func() {
		for _, nic := range m.NICs {
			if nic.Index == index || nic.Master == index || nic.Parent == index && nic.MTU > mtu {
				nic.MTU = mtu
			}
		}
	})
}

func (m links) SetEgress(index int, entries host.EgressMap) error {
	merged := host.EgressMap{}
	maps.Copy(merged, m.at(index).Egress)
	maps.Copy(merged, entries)
	maps.DeleteFunc(merged, func(_ rdma.SocketPriority, to dcb.Priority) bool { return to == 0 })
	return m.write(m.at(index), WriteOther, func() { m.at(index).Egress = merged })
}

func (m links) Neighbours(index int) ([]host.Neighbour, error) { return m.at(index).Neighbours, nil }

type ethtool struct{ *Machine }

func (m ethtool) DriverInfo(name string) (host.DriverInfo, error) {
	nic := m.named(name)
	if nic.DriverError != nil {
		return host.DriverInfo{}, nic.DriverError
	}
	return nic.Driver, nil
}

func (m ethtool) Pause(name string) (host.Pause, error) {
	if pause := m.named(name).Pause; pause != nil {
		return *pause, nil
	}
	return host.Pause{}, unix.EOPNOTSUPP
}

func (m ethtool) SetPause(name string, pause host.Pause) error {
	nic := m.named(name)
	return m.write(nic, WritePause, func() { nic.Pause = &pause })
}

func (m ethtool) PrivateFlag(name, flag string) (bool, error) { return m.named(name).Flags[flag], nil }

func (m ethtool) SetPrivateFlag(name, flag string, on bool) error {
	nic := m.named(name)
	return m.write(nic, WriteOther, func() { nic.Flags = map[string]bool{flag: on} })
}

func (m ethtool) Statistics(name string) (map[string]uint64, error) {
	return maps.Clone(m.named(name).Statistics), nil
}

// SpeedMbit gives what the test has written to the port's speed in sysfs.
func (m ethtool) SpeedMbit(name string) (int, error) {
	text, err := rdma.FS{Root: m.Root}.Read("sys/class/net", name, "speed")
	if err != nil {
		return 0, err
	}
	speed, err := strconv.Atoi(text)
	return max(speed, 0), err
}

type dcbnl struct{ *Machine }

func (m dcbnl) Get(name string) (dcb.State, error) {
	if state := m.named(name).DCB; state != nil {
		return *state, nil
	}
	return dcb.State{}, dcb.ErrNoDCB
}

func (m dcbnl) SetMode(name string, mode dcb.Mode) error {
	nic := m.named(name)
	return m.write(nic, WriteOther, func() { nic.DCB.Mode = &mode })
}

func (m dcbnl) SetETS(name string, ets dcb.ETS) error {
	nic := m.named(name)
	return m.write(nic, WriteETS, func() { nic.DCB.ETS = &ets })
}

func (m dcbnl) SetPFC(name string, pfc dcb.PFC) error {
	nic := m.named(name)
	return m.write(nic, WritePFC, func() { nic.DCB.PFC = &pfc })
}

func (m dcbnl) SetMaxRate(name string, rates dcb.MaxRate) error {
	nic := m.named(name)
	return m.write(nic, WriteOther, func() { nic.DCB.MaxRate = &rates })
}

func (m dcbnl) SetBuffers(name string, buffers dcb.Buffers) error {
	nic := m.named(name)
	return m.write(nic, WriteOther, func() { nic.DCB.Buffers = &buffers })
}

func (m dcbnl) AddApps(name string, apps ...dcb.App) error {
	nic := m.named(name)
	return m.write(nic, WriteApp, func() { nic.addApps(apps) })
}

func (m dcbnl) DeleteApps(name string, apps ...dcb.App) error {
	nic := m.named(name)
	return m.write(nic, WriteApp, func() {
		nic.DCB.Apps = slices.DeleteFunc(slices.Clone(nic.DCB.Apps), func(a dcb.App) bool { return slices.Contains(apps, a) })
	})
}

type nldev struct{ *Machine }

func (m nldev) Ports() ([]rdma.Port, error) { return m.RDMAPorts, nil }

func (m nldev) Users(port rdma.Port) ([]rdma.User, error) {
	if port.NetdevIndex == 0 {
		return nil, nil
	}
	return m.at(port.NetdevIndex).Users, nil
}

func (m nldev) Query(port rdma.Port) (rdma.Attributes, error) {
	return rdma.FS{Root: m.Root}.Query(port)
}

func (m nldev) ExclusiveNetns() (bool, error) { return m.Exclusive, nil }
