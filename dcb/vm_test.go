//go:build vm

package dcb_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	vm "github.com/roce-host/roce-host/internal/vmtest"
	"github.com/roce-host/roce-host/test/nic"
)

func open(t testing.TB) *dcb.Client {
	t.Helper()
	c, err := dcb.Open()
	vm.Must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func get(t testing.TB, c *dcb.Client, ifname string) dcb.State {
	t.Helper()
	s, err := c.Get(ifname)
	vm.Must(t, err)
	return s
}

func allDSCPs() (apps []dcb.App) {
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		apps = append(apps, dcb.DSCPApp(d, dcb.Priority(d%8)))
	}
	return apps
}

func schedule() dcb.Schedule {
	return dcb.Schedule{
		ClassOf: [8]dcb.Class{3: 1, 6: 2}, TSA: [8]dcb.TSA{dcb.TSAETS, dcb.TSAETS}, Bandwidth: [8]uint8{30, 70},
	}
}

func TestIproute2ReadsWhatWeWrite(t *testing.T) {
	vm.Must(t, nic.Add("p0", nic.Mlx5, "mode=0x0c", "host_buffers=1"))
	c := open(t)
	buffers := *get(t, c, "p0").Buffers
	buffers.BufferOf[3], buffers.Size[1] = 1, 256<<10
	vm.Must(t, errors.Join(
		c.SetMode("p0", dcb.ModeHost|dcb.ModeIEEE),
		c.AddApps("p0", allDSCPs()...),
		c.DeleteApps("p0", dcb.DSCPApp(1, 1), dcb.DSCPApp(2, 2)),
		c.SetETS("p0", dcb.ETS{Schedule: schedule()}),
		c.SetBuffers("p0", buffers),
		c.SetPFC("p0", dcb.PFC{Enabled: dcb.SetOf(3), Delay: 300}),
		c.SetMaxRate("p0", dcb.MaxRate{1: 10e6})))

	vm.Shows(t, "dcb dcbx show dev p0", "host ieee")
	vm.Shows(t, "dcb -N app show dev p0", "dscp-prio 0:0 3:3 4:4", "26:2", "63:7")
	vm.Shows(t, "dcb ets show dev p0",
		"tc-bw 0:30 1:70 2:0", "tc-tsa 0:ets 1:ets 2:strict", "prio-tc 0:0 1:0 2:0 3:1 4:0 5:0 6:2 7:0")
	vm.Shows(t, "dcb pfc show dev p0", "delay 300", "2:off 3:on 4:off")
	vm.Shows(t, "dcb -j maxrate show dev p0", "[0,10000000,0,")
	vm.Shows(t, "dcb buffer show dev p0", "2:0 3:1 4:0", "1:256Kb")
	state, err := nic.Get("p0")
	vm.Must(t, err)
	vm.Equal(t, [8]uint64{1: 10e6}, state.MaxRate)
	vm.Equal(t, 1+64+2+4, state.Writes)
}

func TestWeReadWhatIproute2Writes(t *testing.T) {
	vm.Must(t, errors.Join(nic.Add("p0", nic.Generic), nic.Add("p1", nic.Mlx5, "host_buffers=1")))
	// The rate is given in the unit that dcb passes on unchanged; see Rate.
	vm.Sh(t, `dcb dcbx set dev p0 host ieee static
		dcb ets set dev p0 willing on prio-tc all:0 3:1 6:2 tc-tsa all:strict 0:ets 1:ets tc-bw all:0 0:30 1:70 \
			pg-bw all:0 2:100 reco-prio-tc all:0 7:1 reco-tc-tsa all:strict 1:ets reco-tc-bw all:0 1:100
		dcb pfc set dev p0 prio-pfc 3:on 5:on macsec-bypass on delay 513
		dcb app add dev p0 dscp-prio 26:3
		dcb app add dev p0 dgram-port-prio 4791:5
		dcb maxrate set dev p1 tc-maxrate 7:25000000Bps
		dcb buffer set dev p1 prio-buffer 4:1 buffer-size 1:131072`)
	c := open(t)
	s := get(t, c, "p0")
	mode, err := c.Mode("p0")
	vm.Must(t, err)
	vm.Equal(t, "host,ieee,static host,ieee,static", fmt.Sprint(mode, s.Mode))
	vm.Equal(t, &dcb.ETS{
		Willing: true, Classes: 8, Schedule: schedule(), RxBandwidth: [8]uint8{2: 100},
		Recommended: dcb.Schedule{
			ClassOf: [8]dcb.Class{7: 1}, TSA: [8]dcb.TSA{1: dcb.TSAETS}, Bandwidth: [8]uint8{1: 100},
		},
	}, s.ETS)
	vm.Equal(t, &dcb.PFC{Enabled: dcb.SetOf(3, 5), Classes: 8, MACsecBypass: true, Delay: 513}, s.PFC)
	vm.Equal(t, "[udp 4791:5 dscp 26:3]", fmt.Sprint(s.Apps))
	vm.Equal(t, nil, s.Buffers)

	s = get(t, c, "p1")
	vm.Equal(t, &dcb.MaxRate{7: 25e6}, s.MaxRate)
	vm.Equal(t, 1, s.Buffers.BufferOf[4])
	vm.Equal(t, 128<<10, s.Buffers.Size[1])
}

func TestRefusalsOfDriversAndKernel(t *testing.T) {
	vm.Must(t, errors.Join(nic.Add("bnxt", nic.Bnxt, "no_dscp=1"), nic.Add("ice", nic.Ice),
		nic.Add("plain", nic.NoDCB), nic.Add("p0", nic.Generic)))
	c := open(t)
	vm.Fails(t, unix.EINVAL, c.SetPFC("bnxt", dcb.PFC{Enabled: dcb.SetOf(3)}))
	vm.Fails(t, errors.ErrUnsupported, c.AddApps("bnxt", dcb.DSCPApp(26, 3)))
	refused, _ := errors.AsType[*dcb.RefusedError](c.SetMode("ice", dcb.ModeHost|dcb.ModeIEEE))
	vm.Equal(t, &dcb.RefusedError{Op: "set the DCBX mode", Status: 1}, refused)

	_, err := c.Get("plain")
	vm.Fails(t, dcb.ErrNoDCB, err)
	vm.Fails(t, dcb.ErrNoDCB, c.SetPFC("lo", dcb.PFC{}))
	_, err = c.Get("missing")
	vm.Fails(t, unix.ENODEV, err)

	vm.Fails(t, unix.EEXIST, c.AddApps("p0", dcb.DSCPApp(1, 1), dcb.DSCPApp(1, 1), dcb.DSCPApp(2, 2)))
	vm.Equal(t, []dcb.App{dcb.DSCPApp(1, 1)}, get(t, c, "p0").Apps)
	vm.Fails(t, unix.ENOENT, c.DeleteApps("p0", dcb.DSCPApp(2, 2)))
}

func TestAnyoneReadsButOnlyRootWrites(t *testing.T) {
	if !vm.InChild() {
		vm.Must(t, nic.Add("p0", nic.Generic, "pfc=3"))
		vm.Rerun(t, vm.Nobody())
		return
	}
	c := open(t)
	vm.Fails(t, fs.ErrPermission, c.SetPFC("p0", dcb.PFC{}))
	vm.Equal(t, dcb.SetOf(3), get(t, c, "p0").PFC.Enabled)
}

func TestPeer(t *testing.T) {
	peer := []string{
		"peer_pfc=5", "peer_prio_tc=0,0,0,0,0,1,0,0", "peer_tsa=2,2,0,0,0,0,0,0",
		"peer_bw=40,60,0,0,0,0,0,0", "peer_roce_v1=5", "peer_roce_v2=4",
	}
	vm.Must(t, errors.Join(nic.Add("ieee", nic.Qede, peer...), nic.Add("cee", nic.Qede, append(peer, "mode=0x04")...)))
	c := open(t)
	got := get(t, c, "ieee").Peer
	vm.Equal(t, dcb.SetOf(5), got.PFC.Enabled)
	vm.Equal(t, 60, got.ETS.Bandwidth[got.ETS.ClassOf[5]])
	vm.Equal(t, "[ethertype 0x8915:5 port 4791:4]", fmt.Sprint(got.Apps))
	vm.Equal(t, got.Apps, get(t, c, "cee").Peer.Apps)
}

func TestWatchSeesChangesAndRecoversFromAnOverrun(t *testing.T) {
	vm.Must(t, nic.Add("p0", nic.Generic))
	w, err := dcb.Watch()
	vm.Must(t, err)
	expect := func(enabled dcb.PrioritySet) {
		t.Helper()
		s, err := w.Next()
		vm.Must(t, err)
		vm.Equal(t, "p0", s.Interface)
		vm.Equal(t, enabled, s.PFC.Enabled)
	}
	vm.Sh(t, "dcb pfc set dev p0 prio-pfc 4:on")
	expect(dcb.SetOf(4))

	c := open(t)
	for range 1000 {
		vm.Must(t, c.SetPFC("p0", dcb.PFC{}))
	}
	_, err = w.Next()
	vm.Fails(t, dcb.ErrOverrun, err)
	vm.Must(t, c.SetPFC("p0", dcb.PFC{Enabled: dcb.SetOf(6)}))
	expect(dcb.SetOf(6))

	go w.Close()
	_, err = w.Next()
	vm.Fails(t, os.ErrClosed, err)
}

func BenchmarkGet(b *testing.B) {
	vm.Must(b, nic.Add("p0", nic.Mlx5, "trust=dscp"))
	c := open(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.Get("p0"); err != nil {
			b.Fatal(err)
		}
	}
}
