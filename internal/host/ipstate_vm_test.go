//go:build vm

package host_test

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/test/nic"
)

func shell(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// ip runs a command of ip(8) for each line.
func ip(t *testing.T, commands string) string {
	t.Helper()
	return shell(t, "/opt/iproute2/ip -batch - <<EOF\n"+commands+"\nEOF")
}

// addIce makes the ice port eth0, and a port eth1 that is never reset.
func addIce(t *testing.T, options ...string) {
	t.Helper()
	if err := nic.Add("eth0", nic.Ice, append(options, "addr=10.0.1.1/24")...); err != nil {
		t.Fatal(err)
	}
	if err := nic.Add("eth1", nic.Generic, "addr=10.0.2.1/24"); err != nil {
		t.Fatal(err)
	}
}

func scanEth0(t *testing.T) *host.Port {
	t.Helper()
	kernel, err := host.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kernel.Close() })
	h, err := host.Scan(t.Context(), kernel)
	if err != nil {
		t.Fatal(err)
	}
	return h.Port(h.Links[slices.IndexFunc(h.Links, func(l *host.Link) bool { return l.Name == "eth0" })])
}

// reopen makes a DCB write, for which ice closes and reopens the netdev.
func reopen(t *testing.T, port *host.Port) {
	t.Helper()
	err := port.WriteDCB(func(client host.DCB, name string) error {
		return client.SetPFC(name, dcb.PFC{Enabled: 1 << 3})
	})
	if err != nil {
		t.Fatal(err)
	}
}

var countdown = regexp.MustCompile(`expires \d+sec`)

// settledConfig gives the IP configuration as ip(8) shows it, once duplicate address detection is over.
func settledConfig(t *testing.T) []string {
	t.Helper()
	const ready = `[ -z "$(ip -6 addr show up tentative)" ] && ! ip link show up | grep -q NO-CARRIER &&
		{ ip link show eth0 | grep -qE 'SLAVE|state DOWN' || ip -6 addr show eth0 | grep -q fe80::.*ff:fe; }`
	shell(t, "for try in $(seq 100); do if "+ready+"; then exit; fi; sleep 0.1; done; ip addr; exit 1")
	// The kernel's own routes and link-local addresses return in an order of its choosing.
	out := shell(t, `ip -br link; ip -o addr show scope global; ip -o addr show scope link | sort; ip -d nexthop
		ip -d route show table all | sed '/proto kernel/d'; ip route show table all proto kernel | sort
		ip neigh show nud permanent | sort; ip neigh show proxy | sort`)
	return strings.Split(countdown.ReplaceAllString(out, "expires"), "\n")
}

// wantRestored restores with a new Host, as a later process would, and then once more to no effect.
func wantRestored(t *testing.T, state host.IPState, want []string) {
	t.Helper()
	if restored, err := scanEth0(t).Host.RestoreIPState(state); restored == 0 || err != nil {
		t.Errorf("got %d changes, %v", restored, err)
	}
	if diff := cmp.Diff(want, settledConfig(t)); diff != "" {
		t.Errorf("-before +after:\n%s", diff)
	}
	if restored, err := scanEth0(t).Host.RestoreIPState(state); restored != 0 || err != nil {
		t.Errorf("a second restore makes %d changes, %v", restored, err)
	}
}

const richConfig = `
link add link eth0 name eth0.7 up type vlan id 7
link add link eth0.7 name eth0.7.8 up type vlan id 8
link add link eth0 name eth0.9 type vlan id 9
addr add 10.7.0.1/24 dev eth0.7
addr add 10.8.0.1/24 dev eth0.7.8
addr add fd00:1::1/64 dev eth0
addr add fd00:1::2/64 dev eth0 nodad preferred_lft 0
addr add fd00:3::1/64 dev eth0 nodad noprefixroute
addr add fd00:4::1 peer fd00:4::2 dev eth0 metric 77
addr add fe80::1234/64 dev eth0
addr add fd00:7::1/64 dev eth0.7
addr add fd00:2::1/64 dev eth1 nodad
neigh add 10.0.1.254 lladdr 02:00:00:00:00:fe dev eth0 nud permanent
neigh add fd00:7::fe lladdr 02:00:00:00:00:fd dev eth0.7 nud permanent router
neigh add proxy 10.0.1.77 dev eth0
neigh add proxy fd00:1::77 dev eth0
route add default via 10.0.1.254 table 101
route add 10.20.0.0/16 via 10.0.1.254 table 70000 proto static metric 5 mtu lock 1400 src 10.0.1.1 realm 3
route add 10.21.0.0/16 via 192.0.2.1 dev eth0 onlink
route add 198.51.100.1 dev eth0 scope link
route add 10.22.0.0/16 via 198.51.100.1
route add 10.23.0.0/16 via inet6 fe80::fe dev eth0
route add 10.24.0.0/16 encap ip id 9 dst 192.0.2.9 dev eth0
route add 10.25.0.0/16 nexthop via 10.0.1.253 weight 3 nexthop via 10.7.0.253
route add 10.26.0.0/16 nexthop via 10.0.1.253 nexthop via 10.0.2.253
route add 10.27.0.0/16 via 10.7.0.252
route append 10.27.0.0/16 via 10.0.1.252
route append 10.27.0.0/16 via 10.0.2.252
route append 10.27.0.0/16 via 10.0.1.251
route add 10.28.0.0/16 tos 0x10 via 10.8.0.254
route add local 10.29.0.0/24 dev eth0 table 102
route add default via fe80::fe dev eth0 pref high
route add fd00:20::/48 from fd00:1::/64 via fd00:1::fe table 101 metric 9 hoplimit 9
route add fd00:21::/48 via fd00:99::1 dev eth0 onlink expires 3000
route add fd00:22::/48 nexthop via fd00:1::fd weight 3 nexthop via fd00:1::fc
route add fd00:23::/48 nexthop via fd00:1::fd nexthop via fd00:2::fd
route add fd00:24::/48 dev eth0.7.8
nexthop add id 1 via 10.0.1.250 dev eth0
nexthop add id 2 via 192.0.2.2 dev eth0.7 onlink proto static
nexthop add id 3 via 10.0.2.250 dev eth1
nexthop add id 4 via fd00:1::fa dev eth0
nexthop add id 5 encap ip id 9 dst 192.0.2.9 dev eth0
nexthop add id 10 group 1,2/2
nexthop add id 11 group 1,5/3
nexthop add id 12 group 1/2 type resilient buckets 8 idle_timer 60
nexthop add id 13 group 1/3 type resilient buckets 8
route add 10.30.0.0/16 nhid 2
route add 10.31.0.0/16 nhid 10
route add 10.32.0.0/16 nhid 11
route add 10.33.0.0/16 nhid 5
route add fd00:30::/48 nhid 4`

const daemonsConfig = `
route add 10.40.0.0/16 via 10.0.1.254 proto bgp
route add fd00:40::/48 via fd00:1::fe proto ra
nexthop add id 40 via 10.0.1.240 dev eth0 proto zebra
addr add fd00:41::1/64 dev eth0 valid_lft 3000 preferred_lft 3000
neigh add 10.0.1.241 lladdr 02:00:00:00:00:41 dev eth0 nud permanent proto zebra`

func TestIPStateSurvivesIce(t *testing.T) {
	addIce(t, "flap_ms=1500")
	ip(t, richConfig)
	settledConfig(t)
	ip(t, "route add fd00:25::/48 via fd00:1::fe src fd00:1::1")
	want := settledConfig(t)
	ip(t, daemonsConfig)

	port := scanEth0(t)
	state := saveIPState(t, port)
	reopen(t, port)
	if left := ip(t, "route show table 101"); left != "" {
		t.Fatalf("the write did not flush the routes: %s", left)
	}
	ip(t, "neigh add 10.0.1.254 lladdr 02:00:00:00:00:aa dev eth0 nud stale")
	wantRestored(t, state, want)
}

func TestIPStateSurvivesLossOfCarrier(t *testing.T) {
	addIce(t, "flap_ms=2000")
	shell(t, "sysctl net.ipv4.nexthop_compat_mode=0")
	t.Cleanup(func() { shell(t, "sysctl net.ipv4.nexthop_compat_mode=1") })
	ip(t, "nexthop add id 1 via 10.0.1.250 dev eth0\nroute add default nhid 1")
	want := settledConfig(t)
	state := saveIPState(t, scanEth0(t))
	if err := nic.Control("flap", "eth0"); err != nil {
		t.Fatal(err)
	}
	wantRestored(t, state, want)
}

func TestIPStateCoversTheBond(t *testing.T) {
	addIce(t, "sriov_lag=0", "flap_ms=1500")
	ip(t, `link add bond0 type bond mode active-backup miimon 100
		link set eth0 down
		addr flush dev eth0
		link set eth0 master bond0
		link set bond0 up
		link add link bond0 name bond0.7 up type vlan id 7
		addr add 10.7.0.1/24 dev bond0.7`)
	settledConfig(t)
	ip(t, "nexthop add id 1 via 10.7.0.254 dev bond0.7\nroute add 10.9.0.0/16 nhid 1")
	want := settledConfig(t)
	port := scanEth0(t)
	state := saveIPState(t, port)
	reopen(t, port)
	wantRestored(t, state, want)
}

func TestNeighboursAreThoseOfOneLink(t *testing.T) {
	addIce(t)
	ip(t, `neigh add 10.0.1.2 lladdr 02:00:00:00:00:01 dev eth0 nud stale
		neigh add 10.0.1.3 lladdr 02:00:00:00:00:02 dev eth0 nud noarp
		neigh add 10.0.2.2 lladdr 02:00:00:00:00:03 dev eth1`)
	port := scanEth0(t)
	got, err := port.Host.Kernel.Links.Neighbours(port.Index)
	if err != nil || fmt.Sprint(got) != "[{10.0.1.2 02:00:00:00:00:01}]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestIPStateKeepsADownPortDown(t *testing.T) {
	addIce(t, "up=0")
	ip(t, "link add link eth0 name eth0.7 type vlan id 7\naddr add fd00:1::1/64 dev eth0")
	want := settledConfig(t)
	port := scanEth0(t)
	state := saveIPState(t, port)
	reopen(t, port)
	wantRestored(t, state, want)
}

func TestIPStateOfAPlainPortIsEmpty(t *testing.T) {
	addIce(t)
	// Only the kernel's filter keeps out another link's route through a nexthop object.
	ip(t, `nexthop add id 1 via 10.0.2.254 dev eth1
		route add 10.9.0.0/16 nhid 1
		route add default via 10.0.1.254 proto dhcp`)
	settledConfig(t)
	for _, disabled := range []string{"0", "1"} {
		shell(t, "sysctl net.ipv6.conf.eth0.disable_ipv6="+disabled)
		if state := saveIPState(t, scanEth0(t)); !state.Empty() {
			t.Errorf("with disable_ipv6=%s, got %+v", disabled, state)
		}
	}
}

func TestIPStateNamesARouteWhoseGatewayIsGone(t *testing.T) {
	addIce(t)
	ip(t, `link add link eth0 name eth0.7 up type vlan id 7
		route add 10.7.0.0/16 dev eth0.7
		route add 10.8.0.0/16 dev eth0
		route add 10.9.0.0/16 via 10.0.1.254 metric 5`)
	port := scanEth0(t)
	state := saveIPState(t, port)
	reopen(t, port)
	ip(t, "link del eth0.7\naddr del 10.0.1.1/24 dev eth0")
	restored, err := port.Host.RestoreIPState(state)
	const want = "route 10.9.0.0/16 metric 5 via 10.0.1.254 dev eth0 was not restored: "
	if restored != 1 || err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %d changes, %v", restored, err)
	}
}

func TestIPStateOtherTraffic(t *testing.T) {
	addIce(t)
	if got := scanEth0(t).OtherTraffic(); got != nil {
		t.Errorf("an idle port gives %q", got)
	}
	// The client is in another namespace, at the far end of a cable.
	if err := nic.Add("eth2", nic.Generic, "cable=eth0"); err != nil {
		t.Fatal(err)
	}
	ip(t, `netns add far
		link set eth2 netns far
		route add default via 10.0.1.2 proto bgp`)
	shell(t, "ip -n far addr add 10.0.1.2/24 dev eth2; ip -n far link set eth2 up")
	listener, err := net.Listen("tcp", "10.0.1.1:7000")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	const connect = "read </dev/tcp/10.0.1.1/7000"
	client := exec.CommandContext(t.Context(), "ip", "netns", "exec", "far", "bash", "-c", connect)
	if err := client.Start(); err != nil {
		t.Fatal(err)
	}
	if err := listener.(*net.TCPListener).SetDeadline(time.Now().Add(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	connection, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	want := []string{"the default route", "1 TCP connection"}
	if got := scanEth0(t).OtherTraffic(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
