package host_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/rdma"
)

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func isError(t *testing.T, want, got error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// reads checks the result of a call that must succeed.
func reads[T any](t *testing.T, want T, read func() (T, error)) {
	t.Helper()
	got, err := read()
	isError(t, nil, err)
	equal(t, want, got)
}

func names(links []*host.Link) (all []string) {
	for _, link := range links {
		all = append(all, link.Name)
	}
	return all
}

func symlink(t *testing.T, m *hosttest.Machine, path, target string) {
	t.Helper()
	m.Mkdir(filepath.Dir(path))
	isError(t, nil, os.Symlink(target, filepath.Join(m.Root, path)))
}

func TestWhichLinksArePorts(t *testing.T) {
	m := hosttest.New(t)
	m.AddPort("eth10", "mlx5_core", "mlx5_0")
	m.AddPort("eth2", "mlx5_core", "")
	m.AddPort("eth3", "unheard_of", "rxe0")
	m.AddPort("mgmt0", "igb", "")
	m.AddPort("rep0", "mlx5_core", "").PortName = "pf0vf0"
	m.AddLink("veth0", "veth")
	m.AddDevice("rxe1", 1, m.AddLink("veth1", "veth"))
	m.AddDevice("rxe2", 1, m.AddLink("vlan7", host.KindVLAN))
	m.AddLink("ib0", "ipoib").IPoIB = true
	m.RDMAPorts = append(m.RDMAPorts, rdma.Port{Device: "mlx4_0", Number: 1}, rdma.Port{Device: "mlx4_0", Number: 2})
	m.Write("sys/class/net/ib0/dev_port", "1")
	m.Mkdir("sys/class/net/ib0/device/infiniband/mlx4_0")

	var got []string
	for _, port := range m.Scan().Ports() {
		got = append(got, fmt.Sprint(port.Name, " ", port.RDMA))
	}
	equal(t, []string{"eth2 <nil>", "eth3 rxe0/1", "eth10 mlx5_0/1", "ib0 mlx4_0/2", "veth1 rxe1/1"}, got)
}

func TestScanFails(t *testing.T) {
	m := hosttest.New(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := host.Scan(ended, m.Kernel())
	isError(t, context.Canceled, err)

	m.ListError = unix.ENOBUFS
	_, err = host.Scan(t.Context(), m.Kernel())
	isError(t, unix.ENOBUFS, err)
}

// newBond has two members, of which only the first has an RDMA device and is in service, and a VLAN with the id 7.
func newBond(t *testing.T) (first, second *host.Port) {
	m := hosttest.New(t)
	bond := m.AddLink("bond0", host.KindBond)
	for i, device := range []string{"mlx5_bond_0", ""} {
		member := m.AddPort(fmt.Sprint("eth", i), "mlx5_core", device)
		member.Master = bond.Index
		member.InService = i == 0
	}
	vlan := m.AddLink("bond0.7", host.KindVLAN)
	vlan.Parent, vlan.VLAN = bond.Index, 7
	ports := m.Scan().Ports()
	return ports[0], ports[1]
}

func TestABondsMembersShareItsDeviceAndVLANs(t *testing.T) {
	first, second := newBond(t)
	equal(t, "mlx5_bond_0", second.RDMA.Device)
	equal(t, []bool{true, false}, []bool{first.SpeaksForDevice(), second.SpeaksForDevice()})
	equal(t, []string{"eth0", "eth1"}, names(second.Members()))
	equal(t, []string{"eth0"}, names(second.HealthyMembers()))
	equal(t, []string{"bond0", "bond0.7"}, names([]*host.Link{second.RoCELink(0), second.RoCELink(7)}))
	equal(t, nil, second.RoCELink(8))
}

func TestAWriteToALinkRefreshesThoseAroundIt(t *testing.T) {
	first, second := newBond(t)
	isError(t, nil, first.SetMTU(first.Bond, 9000))
	equal(t, 9000, second.MTU)
	isError(t, nil, first.SetEgress(first.RoCELink(7), host.EgressMap{2: 3}))
	equal(t, host.EgressMap{2: 3}, second.RoCELink(7).Egress)
}

func TestFindKnowsAPortByItsIdentity(t *testing.T) {
	r := newRail(t)
	id := r.scanPort().Identity()
	equal(t, host.Identity{Bus: "0000:02:00.0", MAC: "02:00:00:00:00:02"}, id.Hardware())
	for name, c := range map[string]struct {
		id    host.Identity
		found bool
	}{
		"the same":       {id, true},
		"no bus address": {host.Identity{MAC: id.MAC, Index: id.Index}, true},
		"another slot":   {host.Identity{Bus: "0000:03:00.0", MAC: id.MAC, Index: id.Index}, false},
		"recreated":      {host.Identity{Bus: id.Bus, MAC: id.MAC, Index: 9}, false},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.found, r.Scan().Find(c.id) != nil) })
	}
}

func TestUsers(t *testing.T) {
	const device = "sys/class/net/eth0/device/"
	r := newRail(t)
	equal(t, nil, r.scanPort().Users())

	r.port.Users = []rdma.User{{Name: "nvme_rdma"}, {Name: "python3", PID: 50}, {PID: rdma.HiddenPID}}
	r.AddPort("eth0v0", "iavf", "irdma1").Users = []rdma.User{{Name: "python3", PID: 50}, {Name: "fio", PID: 60}}
	r.AddPort("eth1", "ice", "irdma2").Users = []rdma.User{{Name: "elsewhere", PID: 70}}
	r.Mkdir(device + "virtfn0/net/eth0v0")
	r.Mkdir(device + "virtfn1/net")
	symlink(t, r.Machine, device+"virtfn2/driver", "../drivers/vfio-pci")
	equal(t, []string{
		"VF 1, lent to a pod", "VF 2, lent to a VM", "a process outside this container",
		"fio (pid 60)", "python3 (pid 50)", "the kernel's nvme_rdma",
	}, r.scanPort().Users())
}

type unreadableUsers struct{ host.RDMA }

func (unreadableUsers) Users(rdma.Port) ([]rdma.User, error) { return nil, unix.EIO }

func TestWhatCannotBeReadCountsAsAUser(t *testing.T) {
	r := newRail(t)
	r.AddPort("eth1", "ice", "")
	r.Write("sys/class/net/eth1/device", "not a folder")
	h := r.Scan()
	h.Kernel.RDMA = unreadableUsers{h.Kernel.RDMA}
	h.Unlisted = unix.EINVAL
	equal(t, []string{"perhaps a job (input/output error)"}, h.Ports()[0].Users())
	equal(t, []string{"perhaps a job (invalid argument)", "perhaps its VFs (not a directory)"}, h.Ports()[1].Users())
}

func TestQoSIsKeptUntilAWrite(t *testing.T) {
	r := newRail(t)
	port := r.scanPort()
	reads(t, host.Pause{RX: true, TX: true}, port.Pause)
	reads(t, false, port.FirmwareAgent)
	r.port.Pause = &host.Pause{RX: true}
	reads(t, host.Pause{RX: true, TX: true}, port.Pause)

	isError(t, nil, port.SetFirmwareAgent(true))
	reads(t, true, port.FirmwareAgent)
	reads(t, host.Pause{RX: true}, port.Pause)
	isError(t, nil, port.SetPause(host.Pause{}))
	reads(t, host.Pause{}, port.Pause)
}

func TestAWriteWaitsOnlyForADriverThatIsBusyWhileResetting(t *testing.T) {
	for name, c := range map[string]struct {
		driver  string
		busyFor time.Duration
		want    error
	}{
		"a short reset":  {"hns3", time.Second, nil},
		"a long one":     {"hns3", time.Minute, unix.EBUSY},
		"another driver": {"mlx5_core", time.Second, unix.EBUSY},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRail(t)
				r.port.Driver.Name = c.driver
				ready := time.Now().Add(c.busyFor)
				r.Intercept = func(_ *hosttest.NIC, _ hosttest.WriteKind, write func()) error {
					if time.Now().Before(ready) {
						return unix.EBUSY
					}
					write()
					return nil
				}
				port := r.scanPort()
				isError(t, c.want, port.WriteDCB(func(client host.DCB, name string) error {
					return client.SetPFC(name, dcb.PFC{Enabled: dcb.SetOf(3)})
				}))
				state, err := port.DCB()
				isError(t, nil, err)
				equal(t, c.want == nil, state.PFC.Enabled.Has(3))
			})
		})
	}
}

func TestDefaultsFollowAWrite(t *testing.T) {
	const tosFile = "sys/kernel/config/rdma_cm/irdma0/ports/1/default_roce_tos"
	r := newRail(t)
	device := r.scanPort().RDMA
	reads(t, rdma.Defaults{Version: rdma.V2}, device.Defaults)

	// The write has read the value back, so configfs is not visited again.
	isError(t, nil, device.SetToS(106))
	r.Write(tosFile, "2")
	reads(t, rdma.Defaults{ToS: 106, Version: rdma.V2}, device.Defaults)

	isError(t, nil, device.SetVersion(rdma.V1))
	reads(t, rdma.Defaults{ToS: 2, Version: rdma.V1}, device.Defaults)

	isError(t, nil, os.RemoveAll(filepath.Join(r.Root, "sys/kernel/config")))
	isError(t, rdma.ErrNoConfigfs, device.SetToS(106))
	_, err := device.Defaults()
	isError(t, rdma.ErrNoConfigfs, err)
}

func TestOverride(t *testing.T) {
	r := newRail(t)
	r.Write("sys/class/infiniband/irdma0/tc/1/traffic_class", "")
	device := r.scanPort().RDMA
	for _, want := range []host.Override{{Set: true, ToS: 106}, {}} {
		isError(t, nil, device.SetOverride(want))
		reads(t, want, device.Override)
	}
}

func TestTheGIDForJobs(t *testing.T) {
	r := newRail(t)
	vlan := r.addVLAN("eth0.7", r.port)
	r.AddGID("irdma0", 0, "fe80::1", "RoCE v2", r.port)
	r.AddGID("irdma0", 1, "fd00::1", "RoCE v2", r.port)
	r.AddGID("irdma0", 2, "10.0.1.1", "IB/RoCE v1", r.port)
	r.AddGID("irdma0", 3, "10.0.1.1", "RoCE v2", r.port)
	r.AddGID("irdma0", 4, "fd00:7::1", "RoCE v2", vlan)
	r.AddGID("irdma0", 5, "10.0.7.1", "RoCE v2", vlan)
	port := r.scanPort()

	gid, err := port.RDMA.GIDOn(port.Link, rdma.V2)
	isError(t, nil, err)
	equal(t, 3, gid.Index)
	equal(t, "[{5 10.0.7.1 v2 3}]", fmt.Sprint(port.RDMA.Rivals(*gid)))
	reads(t, nil, func() (*rdma.GID, error) { return port.RDMA.GIDOn(&vlan.Link, rdma.V1) })
}

func TestABridgeHoldsItsPortsAddresses(t *testing.T) {
	r := newRail(t)
	bridge := r.AddLink("br0", host.KindBridge)
	r.port.Master = bridge.Index
	for _, address := range []string{"fd00::1/64", "fe80::1/64", "10.0.2.1/24"} {
		r.AddAddress(bridge, address)
	}
	port := r.scanPort()
	addresses, err := port.Host.AddressesOf(port.Host.AddressHolder(port.Link))
	isError(t, nil, err)
	equal(t, "[10.0.2.1/24 fd00::1/64]", fmt.Sprint(addresses))
}

func TestFilesAreFoundBelowTheRoot(t *testing.T) {
	r := newRail(t)
	r.Write("proc/50/comm", "lldpad")
	r.Write("proc/self/comm", "roce-host")
	r.Write("etc/nccl.conf", "\ufeffNCCL_IB_TC=106")
	r.Write("sys/class/infiniband/irdma0/parent", "eth0")
	r.Write("sys/class/net/eth0/speed", "100000")
	symlink(t, r.Machine, "sys/class/net/eth0/device/physfn", ".")
	port := r.scanPort()
	h := port.Host

	reads(t, []host.Process{{PID: 50, Name: "lldpad"}}, h.Processes)
	reads(t, []byte("NCCL_IB_TC=106\n"), func() ([]byte, error) { return h.ReadConfig("/etc/nccl.conf") })
	equal(t, true, port.SoftRoCE())
	equal(t, true, port.IsVF())
	equal(t, "sys/class/infiniband/irdma0/ports/1/state", port.RDMA.PortSysfs("state"))

	isError(t, fs.ErrNotExist, h.Kernel.Files.Write("1", port.Sysfs("missing")))
	isError(t, nil, h.Kernel.Files.Write("25000", port.Sysfs("speed")))
	equal(t, 25000, port.SpeedMbit())
	port.Up = false
	equal(t, 0, port.SpeedMbit())
}
