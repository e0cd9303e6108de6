//go:build vm

package rdma

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/Mellanox/rdmamap"
	"golang.org/x/sys/unix"

	vm "github.com/roce-host/roce-host/internal/vmtest"
	"github.com/roce-host/roce-host/test/nic"
)

const cmDir = "/sys/kernel/config/rdma_cm/"

func addPorts(t testing.TB, count int) {
	t.Helper()
	_, err := nic.AddPorts(count, nic.Generic)
	vm.Must(t, err)
}

func open(t testing.TB) (*Client, []Port) {
	t.Helper()
	c, err := Open()
	vm.Must(t, err)
	t.Cleanup(func() { c.Close() })
	ports, err := c.Ports()
	vm.Must(t, err)
	return c, ports
}

func query(t testing.TB, c *Client, p Port) Attributes {
	t.Helper()
	a, err := c.Query(p)
	vm.Must(t, err)
	return a
}

func TestPortsAgreeWithStockTools(t *testing.T) {
	addPorts(t, 3)
	vm.Sh(t, "ip link set ens2f0np0 down; ip link set ens2f0np0 name renamed; rdma dev set rxe2 name roce_c")
	c, ports := open(t)
	equal(t, "[rxe0/1 rxe1/1 roce_c/1]", fmt.Sprint(ports))
	for i, p := range ports {
		equal(t, RoCE, p.Protocol)
		equal(t, i != 1, p.Active)
		equal(t, vm.Ifindex(t, p.Netdev), p.NetdevIndex)
		vm.Shows(t, "rdma link show "+p.String(), "netdev "+p.Netdev)
		vm.Shows(t, "rdma dev show "+p.Device+" | tr -d :",
			fmt.Sprintf("%d %s", p.DeviceIndex, p.Device), fmt.Sprintf("node_guid %016x", p.NodeGUID))
	}
	exclusive, err := c.ExclusiveNetns()
	vm.Must(t, err)
	equal(t, false, exclusive)
	vm.Shows(t, "rdma system", "netns shared")
}

func TestActiveMTUAgreesWithIbvDevinfo(t *testing.T) {
	addPorts(t, 1)
	c, ports := open(t)
	files := vm.OpenFiles(t)
	for netdevMTU, want := range map[int]MTU{1103: 512, 1500: 1024, 4175: 2048, 4176: 4096} {
		vm.Shows(t, fmt.Sprintf("ip link set ens1f0np0 mtu %d; ibv_devinfo", netdevMTU),
			fmt.Sprint("active_mtu: ", want))
		equal(t, want, query(t, c, ports[0]).ActiveMTU)
		a, err := FS{}.Query(ports[0])
		vm.Must(t, err)
		equal(t, want, a.ActiveMTU)
	}
	equal(t, files, vm.OpenFiles(t))
}

func TestGIDTableOfUverbsIsThatOfSysfs(t *testing.T) {
	addPorts(t, 1)
	c, ports := open(t)
	p := ports[0]
	settle := func(count int) {
		vm.Eventually(t, fmt.Sprint(count, " GIDs"), func() bool { return len(query(t, c, p).GIDs) == count })
	}
	// More than the first ioctl has room for, and then a long hole.
	vm.Sh(t, `ip link add link ens1f0np0 name v100 type vlan id 100
		ip link set v100 addrgenmode none; ip link set v100 up
		for i in $(seq 100); do echo address add 10.1.$i.1/24 dev v100; done | ip -b -`)
	settle(102)
	whole, err := c.queryVerbs(p)
	vm.Must(t, err)
	equal(t, 102, len(whole.GIDs))
	vm.Sh(t, "for i in $(seq 99); do echo address del 10.1.$i.1/24 dev v100; done | ip -b -")
	settle(3)

	verbs, err := c.queryVerbs(p)
	vm.Must(t, err)
	last := verbs.GIDs[2]
	equal(t, GID{last.Index, netip.MustParseAddr("10.1.100.1"), V2, vm.Ifindex(t, "v100")}, last)
	vm.Shows(t, "ibv_devinfo -v | tr -d ' '", fmt.Sprintf("GID[%d]: ::ffff:10.1.100.1,RoCEv2", last.Index))

	vm.Sh(t, "mount -t tmpfs none /dev/infiniband")
	defer vm.Sh(t, "umount /dev/infiniband")
	equal(t, Attributes{GIDs: verbs.GIDs}, query(t, c, p))
}

func TestDefaultsInConfigfs(t *testing.T) {
	addPorts(t, 1)
	_, ports := open(t)
	f, p := FS{}, ports[0]
	expect := func(want Defaults) {
		t.Helper()
		got, err := f.Defaults(p)
		vm.Must(t, err)
		equal(t, want, got)
	}
	expect(Defaults{0, V2})
	equal(t, "", vm.Sh(t, "ls "+cmDir))

	vm.Must(t, errors.Join(f.SetDefaultToS(p, 106), f.SetDefaultVersion(p, V2)))
	vm.Fails(t, unix.EINVAL, f.SetDefaultVersion(p, V1))
	expect(Defaults{106, V2})
	equal(t, "", vm.Sh(t, "ls "+cmDir))

	// A directory that somebody else made stays, until it is removed by name.
	vm.Shows(t, "cd "+cmDir+"; mkdir rxe0; cat rxe0/ports/1/*", "RoCE v2 106")
	vm.Must(t, f.SetDefaultToS(p, 104))
	expect(Defaults{104, V2})
	equal(t, "rxe0", vm.Sh(t, "ls "+cmDir))
	vm.Must(t, errors.Join(f.RemoveConfigfs(p), f.RemoveConfigfs(p)))
	equal(t, "", vm.Sh(t, "ls "+cmDir))
	expect(Defaults{104, V2})

	_, err := f.Defaults(Port{Device: "missing", Number: 1})
	vm.Fails(t, unix.ENODEV, err)
	_, _, err = f.TrafficClass(p)
	vm.Fails(t, fs.ErrNotExist, err)

	vm.Sh(t, "mount -t tmpfs none /sys/kernel/config")
	defer vm.Sh(t, "umount /sys/kernel/config")
	_, err = f.Defaults(p)
	vm.Fails(t, ErrNoConfigfs, err)
}

func TestReadersAndWritersRaceForTheDirectory(t *testing.T) {
	addPorts(t, 1)
	_, ports := open(t)
	f, p := FS{}, ports[0]
	expect := func(allowed ...ToS) error {
		got, err := f.Defaults(p)
		if err == nil && (got.Version != V2 || !slices.Contains(allowed, got.ToS)) {
			return fmt.Errorf("read %v, want v2 and a ToS among %v", got, allowed)
		}
		return err
	}
	read := func() error { return expect(104, 106) }
	writeToS := func() error {
		return errors.Join(f.SetDefaultToS(p, 104), expect(104), f.SetDefaultToS(p, 106), expect(106))
	}
	writeVersion := func() error { return f.SetDefaultVersion(p, V2) }
	remove := func() error { return errors.Join(read(), f.RemoveConfigfs(p)) }

	vm.Must(t, f.SetDefaultToS(p, 106))
	var wg sync.WaitGroup
	for _, work := range []func() error{writeToS, writeVersion, writeVersion, remove, read, read, read, read, read} {
		wg.Go(func() {
			for range 500 {
				if err := work(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	equal(t, "", vm.Sh(t, "ls "+cmDir))
}

func TestWhatAnyoneCanRead(t *testing.T) {
	if !vm.InChild() {
		addPorts(t, 2)
		vm.Must(t, FS{KeepConfigfs: true}.SetDefaultToS(Port{Device: "rxe1", Number: 1}, 106))
		vm.Rerun(t, vm.Nobody())
		return
	}
	c, ports := open(t)
	equal(t, 1024, query(t, c, ports[0]).ActiveMTU)
	_, err := c.Users(ports[0])
	vm.Must(t, err)
	_, err = FS{}.Defaults(ports[0])
	vm.Fails(t, fs.ErrPermission, err)
	got, err := FS{}.Defaults(ports[1])
	vm.Must(t, err)
	equal(t, 106, got.ToS)
	vm.Fails(t, fs.ErrPermission, FS{}.SetDefaultToS(ports[1], 0))
	vm.Fails(t, fs.ErrPermission, FS{}.RemoveConfigfs(ports[1]))
}

func TestCountersAgreeWithRdmamap(t *testing.T) {
	addPorts(t, 1)
	_, ports := open(t)
	vm.Sh(t, `echo 0 >/sys/class/infiniband/rxe0/ports/1/hw_counters/lifespan; ip link set ens1f0np0 down`)
	stats, err := rdmamap.GetRdmaSysfsHwStats("rxe0", 1)
	vm.Must(t, err)
	want := map[string]uint64{}
	for _, stat := range slices.DeleteFunc(stats, func(s rdmamap.RdmaStatEntry) bool { return s.Name == "lifespan" }) {
		want[stat.Name] = stat.Value
	}
	got, err := FS{}.Counters(ports[0])
	vm.Must(t, err)
	equal(t, want, got)
	equal(t, 1, got["link_downed"])
}

func TestWatchDevicesSeesEachChange(t *testing.T) {
	vm.Must(t, nic.Add("p0", nic.Generic))
	for i, command := range []string{
		"rdma link add rxe0 type rxe netdev p0", "rdma dev set rxe0 name other", "rdma link del other",
	} {
		w, err := WatchDevices()
		vm.Must(t, err)
		vm.Start(t, "sh", "-c", command)
		vm.Must(t, w.Next())
		_, ports := open(t)
		equal(t, []string{"[rxe0/1]", "[other/1]", "[]"}[i], fmt.Sprint(ports))
		vm.Must(t, w.Close())
		vm.Fails(t, os.ErrClosed, w.Next())
	}
}

func TestAKernelWithoutRDMA(t *testing.T) {
	const loader = "/proc/sys/kernel/modprobe"
	modprobe := vm.Sh(t, "cat "+loader)
	vm.Sh(t, `echo >`+loader+`
		unload() {
			for user in $(ls /sys/module/$1/holders 2>/dev/null); do (unload $user); done
			[ ! -e /sys/module/$1 ] || rmmod $1
		}
		unload ib_core`)
	c, ports := open(t)
	equal(t, nil, ports)
	_, err := c.Users(Port{})
	vm.Fails(t, ErrNoRDMA, err)

	vm.Sh(t, "echo "+modprobe+" >"+loader+"; modprobe -a rdma_rxe rdma_ucm")
	addPorts(t, 1)
	ports, err = c.Ports()
	vm.Must(t, err)
	equal(t, "[rxe0/1]", fmt.Sprint(ports))
}

func BenchmarkEightPorts(b *testing.B) {
	addPorts(b, 8)
	c, ports := open(b)
	for i, read := range []func(Port) error{
		func(Port) error { _, err := c.Ports(); return err },
		func(p Port) error { _, err := c.Query(p); return err },
		func(p Port) error { _, err := FS{}.Query(p); return err },
		func(p Port) error { _, err := FS{}.sysfsGIDs(p); return err },
		func(p Port) error { _, err := c.Users(p); return err },
		func(p Port) error { _, err := FS{}.Defaults(p); return err },
		func(p Port) error { _, err := FS{}.Counters(p); return err },
	} {
		names := []string{"Ports", "Client.Query", "FS.Query", "sysfsGIDs", "Users", "Defaults", "Counters"}
		b.Run(names[i], func(b *testing.B) {
			for b.Loop() {
				if err := read(ports[0]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
