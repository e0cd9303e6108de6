package host_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
)

// A rail is a fake machine with an ice port that has an IPv4 address.
type rail struct {
	*hosttest.Machine
	port *hosttest.NIC
}

func newRail(t *testing.T) rail {
	m := hosttest.New(t)
	port := m.AddPort("eth0", "ice", "irdma0")
	m.AddAddress(port, "10.0.1.1/24")
	return rail{m, port}
}

func (r rail) addVLAN(name string, parent *hosttest.NIC) *hosttest.NIC {
	vlan := r.AddLink(name, host.KindVLAN)
	vlan.Parent = parent.Index
	return vlan
}

func (r rail) scanPort() *host.Port {
	h := r.Scan()
	return h.Port(h.Link(r.port.Index))
}

// config lists the IP configuration of every link.
func (r rail) config() (lines []string) {
	for _, nic := range r.NICs {
		for _, line := range r.IPConfig(nic) {
			lines = append(lines, nic.Name+": "+line)
		}
	}
	return lines
}

// saveIPState passes the port's state through JSON, as a later process would get it.
func saveIPState(t *testing.T, port *host.Port) (loaded host.IPState) {
	t.Helper()
	state, err := port.IPState()
	if err != nil {
		t.Fatal(err)
	}
	stored, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	return loaded
}

func (r rail) wantRestore(t *testing.T, state host.IPState, changes int, config []string) {
	t.Helper()
	if restored, err := r.Scan().RestoreIPState(state); restored != changes || err != nil {
		t.Errorf("got %d changes, %v; want %d", restored, err, changes)
	}
	if diff := cmp.Diff(config, r.config()); diff != "" {
		t.Error(diff)
	}
}

func TestRestorePutsBackWhatIsHandMade(t *testing.T) {
	r := newRail(t)
	inner := r.addVLAN("eth0.7.8", r.addVLAN("eth0.7", r.port))
	r.addVLAN("eth0.9", r.port).Up = false
	r.AddStaticRoute(r.port, "0.0.0.0/0", "10.0.1.254", 101)
	r.AddPermanentNeighbour(r.port, "10.0.1.254", "02:00:00:00:00:fe")
	r.AddAddress(inner, "fd00:1::1/64")
	r.AddRoute(inner, "fd00:9::/48", "fd00:1::fe")
	r.AddNexthop(r.port, 1, "10.0.1.253")
	r.AddNexthopGroup(10, 1)
	r.AddNexthopRoute("10.8.0.0/16", 10)
	want := r.config()
	r.AddBGPRoute(r.port, "10.7.0.0/16", "10.0.1.254")

	state := saveIPState(t, r.scanPort())
	r.CloseAndOpen(r.port)
	if got := r.config(); !slices.Equal(got, []string{"eth0: address 10.0.1.1/24"}) {
		t.Fatalf("reopening left %q", got)
	}
	r.wantRestore(t, state, 8, want)
	r.wantRestore(t, state, 0, want)
}

func TestStateIsEmptyWithoutHandMadeConfiguration(t *testing.T) {
	r := newRail(t)
	r.AddBGPRoute(r.port, "0.0.0.0/0", "10.0.1.254")
	r.AddRoute(r.AddLink("mgmt0", ""), "10.9.0.0/16", "192.168.0.1")
	r.AddAddress(r.port, "fe80::ff:fe00:2/64")
	for mode, want := range map[string]bool{"0": true, "1": false} {
		r.Write("proc/sys/net/ipv6/conf/eth0/addr_gen_mode", mode)
		if state := saveIPState(t, r.scanPort()); state.Empty() != want {
			t.Errorf("with addr_gen_mode %s, got %+v", mode, state)
		}
	}
}

func TestADownPortGoesDownAgainWithItsAddress(t *testing.T) {
	r := newRail(t)
	r.port.Up = false
	r.AddAddress(r.port, "fd00:1::1/64")
	want := r.config()
	state := saveIPState(t, r.scanPort())
	r.CloseAndOpen(r.port)
	r.wantRestore(t, state, 2, want)
}

func TestRestoreLeavesWhatWasChangedSince(t *testing.T) {
	r := newRail(t)
	r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.254")
	r.AddPermanentNeighbour(r.port, "10.0.1.254", "02:00:00:00:00:fe")
	state := saveIPState(t, r.scanPort())
	r.CloseAndOpen(r.port)
	r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.253")
	r.AddPermanentNeighbour(r.port, "10.0.1.254", "02:00:00:00:00:aa")
	r.wantRestore(t, state, 0, r.config())
}

func TestRestorePassesOverALinkThatIsGone(t *testing.T) {
	r := newRail(t)
	r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.254")
	want := r.config()
	r.AddAddress(r.addVLAN("eth0.7", r.port), "fd00:1::1/64")
	state := saveIPState(t, r.scanPort())
	r.CloseAndOpen(r.port)
	r.NICs = r.NICs[:1]
	r.wantRestore(t, state, 1, want)
}

func TestAGroupOverTwoPortsRegainsItsMember(t *testing.T) {
	r := newRail(t)
	r.AddNexthop(r.port, 1, "10.0.1.254")
	r.AddNexthop(r.AddLink("eth1", ""), 2, "10.0.2.254")
	r.AddNexthopGroup(10, 1, 2)
	r.AddNexthopRoute("10.8.0.0/16", 10)
	want := r.config()
	state := saveIPState(t, r.scanPort())
	r.CloseAndOpen(r.port)
	r.wantRestore(t, state, 2, want)
}

func TestRestoreGoesOnAndNamesWhatIsMissing(t *testing.T) {
	r := newRail(t)
	r.AddAddress(r.port, "fd00:1::1/64")
	r.AddStaticRoute(r.port, "10.8.0.0/16", "10.0.1.254", 101)
	r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.254")
	state := saveIPState(t, r.scanPort())
	state.Entries = append(state.Entries, host.SavedEntry{Kind: "rule", Link: r.port.Index})
	r.CloseAndOpen(r.port)
	r.Network.RefuseAdd = func(entry string) error {
		if strings.Contains(entry, "10.9.0.0") {
			return nil
		}
		return unix.EPERM
	}
	restored, err := r.Scan().RestoreIPState(state)
	want := `an entry saved for eth0 is unusable: "rule" is not a known kind of IP configuration
address fd00:1::1/64 dev eth0 was not restored: operation not permitted
route 10.8.0.0/16 table 101 via 10.0.1.254 dev eth0 was not restored: operation not permitted`
	if restored != 1 || fmt.Sprint(err) != want {
		t.Errorf("got %d changes, and:\n%v", restored, err)
	}
}

func TestAFailedDumpIsAnError(t *testing.T) {
	r := newRail(t)
	r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.254")
	state := saveIPState(t, r.scanPort())
	r.Network.DumpError = unix.ENOBUFS
	if _, err := r.scanPort().IPState(); !errors.Is(err, unix.ENOBUFS) {
		t.Errorf("reading gives %v", err)
	}
	if _, err := r.Scan().RestoreIPState(state); !errors.Is(err, unix.ENOBUFS) {
		t.Errorf("restoring gives %v", err)
	}
}

func TestRestoreWaitsForCarrierOnlyForNexthops(t *testing.T) {
	for name, c := range map[string]struct {
		nexthop      bool
		carrierAfter time.Duration
		wait         time.Duration
		staysMissing bool
	}{
		"a plain route":       {false, time.Hour, 0, false},
		"the carrier returns": {true, 3 * time.Second, 3 * time.Second, false},
		"it never does":       {true, time.Hour, 15 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRail(t)
				r.AddRoute(r.port, "10.9.0.0/16", "10.0.1.254")
				if c.nexthop {
					r.AddNexthop(r.port, 1, "10.0.1.254")
				}
				state := saveIPState(t, r.scanPort())
				r.CloseAndOpen(r.port)
				r.LoseCarrier(r.port)

				h, start := r.Scan(), time.Now()
				h.Kernel.Links = trainingLink{h.Kernel.Links, r.port, start.Add(c.carrierAfter)}
				_, err := h.RestoreIPState(state)
				if waited := time.Since(start).Round(time.Second); waited != c.wait || (err != nil) != c.staysMissing {
					t.Errorf("got %v after %s", err, waited)
				}
			})
		})
	}
}

// A trainingLink gains its carrier at a set time.
type trainingLink struct {
	host.Links
	nic   *hosttest.NIC
	ready time.Time
}

func (l trainingLink) Get(index int) (*host.Link, error) {
	l.nic.HasCarrier = !time.Now().Before(l.ready)
	return l.Links.Get(index)
}

func TestOtherTraffic(t *testing.T) {
	above := func(r rail, kind host.Kind) *hosttest.NIC {
		master := r.AddLink("master0", kind)
		r.port.Master = master.Index
		return master
	}
	for name, c := range map[string]struct {
		prepare func(r rail)
		want    string
	}{
		"a rail's own table": {func(r rail) { r.AddStaticRoute(r.port, "0.0.0.0/0", "10.0.1.254", 101) }, ""},
		"another link's":     {func(r rail) { r.AddRoute(r.AddLink("mgmt0", ""), "0.0.0.0/0", "10.1.0.1") }, ""},
		"a narrower route":   {func(r rail) { r.AddRoute(r.port, "10.0.0.0/8", "10.0.1.254") }, ""},
		"by BGP":             {func(r rail) { r.AddBGPRoute(r.port, "0.0.0.0/0", "10.0.1.254") }, "the default route"},
		"on a bond's VLAN": {func(r rail) {
			r.AddRoute(r.addVLAN("bond0.7", above(r, host.KindBond)), "::/0", "fe80::1")
		}, "the default route"},
		"on a bridge": {func(r rail) { r.AddRoute(above(r, host.KindBridge), "::/0", "fe80::1") }, "the default route"},
		"in a VRF": {func(r rail) {
			above(r, host.KindVRF)
			r.AddStaticRoute(r.port, "0.0.0.0/0", "10.0.1.254", 101)
		}, "the default route"},
		"connections": {func(r rail) {
			r.AddAddress(r.AddLink("mgmt0", ""), "10.1.0.2/24")
			r.AddTCPConnection("10.0.1.1", "10.0.1.2")
			r.AddTCPConnection("10.0.1.1", "10.0.9.2")
			r.AddTCPConnection("10.0.1.1", "10.1.0.2")
			r.AddTCPConnection("10.1.0.2", "10.1.0.3")
		}, "2 TCP connections"},
		"unreadable": {
			func(r rail) { r.Network.DumpError, r.Network.ConnectionsError = unix.EIO, unix.EIO },
			"perhaps the default route (list the routes: input/output error); " +
				"perhaps TCP connections (list the sockets: input/output error)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRail(t)
			c.prepare(r)
			if got := strings.Join(r.scanPort().OtherTraffic(), "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestSocketsAreReadOnceForEachHost(t *testing.T) {
	r := newRail(t)
	port := r.scanPort()
	port.OtherTraffic()
	r.AddTCPConnection("10.0.1.1", "10.0.1.2")
	if got := port.OtherTraffic(); got != nil {
		t.Errorf("the same host gives %q", got)
	}
	h, err := host.Scan(t.Context(), port.Host.Kernel)
	if err != nil {
		t.Fatal(err)
	}
	if got := h.Ports()[0].OtherTraffic(); !slices.Equal(got, []string{"1 TCP connection"}) {
		t.Errorf("a new host gives %q", got)
	}
}

// countedDumps notes the kind of each dump.
type countedDumps struct {
	host.Links
	kinds *[]host.EntryKind
}

func (l countedDumps) DumpEntries(query host.EntryQuery, each func([]byte) error) error {
	*l.kinds = append(*l.kinds, query.Kind)
	return l.Links.DumpEntries(query, each)
}

func TestADownPortIsNotAskedForRoutes(t *testing.T) {
	r := newRail(t)
	r.port.Up = false
	port := r.scanPort()
	var kinds []host.EntryKind
	port.Host.Kernel.Links = countedDumps{port.Host.Kernel.Links, &kinds}
	saveIPState(t, port)
	equal(t, []host.EntryKind{host.EntryAddress, host.EntryNeighbour, host.EntryProxy}, kinds)
}
