//go:build vm

package lldp

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	vm "github.com/roce-host/roce-host/internal/vmtest"
	"github.com/roce-host/roce-host/test/nic"
)

// cables joins host0 to switch0, and host1 to switch1.
const cables = `for i in 0 1; do
	ip link add host$i type veth peer switch$i; ip link set host$i up; ip link set switch$i up
done`

func listen(t *testing.T, names ...string) *Listener {
	t.Helper()
	var ifindexes []int
	for _, name := range names {
		ifindexes = append(ifindexes, vm.Ifindex(t, name))
	}
	l, err := Listen(ifindexes...)
	vm.Must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func send(t *testing.T, from string, frame []byte) {
	t.Helper()
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	vm.Must(t, err)
	defer unix.Close(fd)
	vm.Must(t, unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: vm.Ifindex(t, from)}))
}

func next(t *testing.T, l *Listener) Heard {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	heard, err := l.Next(ctx)
	vm.Must(t, err)
	return heard
}

func hears(t *testing.T, l *Listener, on, port string) {
	t.Helper()
	heard := next(t, l)
	equal(t, port, heard.PortID.Value)
	equal(t, vm.Ifindex(t, on), heard.Ifindex)
	equal(t, frameFrom(port), heard.Frame)
}

func TestListenerHearsOnlyItsOwnCables(t *testing.T) {
	vm.Sh(t, cables)
	l := listen(t, "host0")
	vm.Shows(t, "ip maddr show dev host0", "01:80:c2:00:00:0e")

	send(t, "host0", frameFrom("the host's own"))
	send(t, "switch1", frameFrom("another port's"))
	send(t, "switch0", append([]byte("\x01\x80\xc2\x00\x00\x00"), frameFrom("forwarded")[6:]...))
	send(t, "switch0", rawFrame(field(1, "\x07broken")))
	send(t, "switch0", frameFrom("swp0"))
	hears(t, l, "host0", "swp0")

	vm.Sh(t, "ip link set host0 down; ip link set host0 up")
	vm.Must(t, l.Add(vm.Ifindex(t, "host1")))
	vm.Fails(t, unix.ENODEV, l.Add(1<<30))
	send(t, "switch0", frameFrom("after a flap"))
	hears(t, l, "host0", "after a flap")
	send(t, "switch1", frameFrom("swp1"))
	hears(t, l, "host1", "swp1")
}

func TestListenerTellsBondMembersApart(t *testing.T) {
	vm.Sh(t, cables)
	l := listen(t, "host0", "host1")
	for _, master := range []string{"bond mode active-backup", "bond mode 802.3ad", "bond mode balance-xor", "bridge"} {
		vm.Sh(t, "ip link add top type "+master+`
			for i in 0 1; do ip link set host$i down; ip link set host$i master top; ip link set host$i up; done
			ip link set top up`)
		for _, i := range []string{"0", "1"} {
			send(t, "switch"+i, frameFrom(master+i))
			hears(t, l, "host"+i, master+i)
		}
		vm.Sh(t, "ip link del top")
	}
}

func TestListenerStops(t *testing.T) {
	vm.Sh(t, cables)
	l := listen(t, "host0")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := l.Next(ctx)
	vm.Fails(t, context.DeadlineExceeded, err)
	send(t, "switch0", frameFrom("still listening"))
	hears(t, l, "host0", "still listening")

	time.AfterFunc(50*time.Millisecond, func() { l.Close() })
	_, err = l.Next(t.Context())
	vm.Fails(t, os.ErrClosed, err)
	vm.Eventually(t, "the group to be left", func() bool {
		return vm.Sh(t, "ip maddr show dev host0 | grep 01:80:c2 || true") == ""
	})
}

func TestListeningNeedsPrivilege(t *testing.T) {
	if !vm.InChild() {
		vm.Rerun(t, vm.Nobody())
		return
	}
	_, err := Listen(1)
	vm.Fails(t, fs.ErrPermission, err)
}

func TestLldpadLiveAndThroughTcpdump(t *testing.T) {
	vm.Must(t, nic.Add("switch0", nic.Generic))
	vm.Must(t, nic.Add("host0", nic.Generic, "cable=switch0"))
	l := listen(t, "host0")
	vm.Start(t, "tcpdump", "-U", "-Z", "root", "-i", "any", "-w", "/tmp/lldp.pcap", "ether", "proto", "0x88cc")
	vm.Start(t, "lldpad", "-f", "/tmp/lldpad.conf", "-t")
	vm.Sh(t, `for try in $(seq 100); do lldptool -L -i switch0 adminStatus=rxtx && break; sleep 0.2; done
		lldptool -T -i switch0 -V ETS-CFG enableTx=yes willing=no up2tc=3:1 tsa=0:ets,1:ets tcbw=30,70,0,0,0,0,0,0
		lldptool -T -i switch0 -V APP enableTx=yes
		lldptool -T -i switch0 -V PFC enableTx=yes willing=no enabled=4`)

	configured := func(n Neighbor) bool { return n.DCBX().PFC != nil && n.DCBX().PFC.Enabled == dcb.SetOf(4) }
	heard := next(t, l)
	for !configured(heard.Neighbor) {
		heard = next(t, l)
	}
	got := heard.DCBX()
	equal(t, vm.Sh(t, "cat /sys/class/net/switch0/address"), heard.PortID.Value)
	equal(t, false, got.PFC.Willing)
	equal(t, 70, got.ETS.Bandwidth[got.ETS.ClassOf[3]])
	equal(t, []dcb.App{}, got.Apps)

	vm.Eventually(t, "the frame in tcpdump's file", func() bool {
		file, err := os.Open("/tmp/lldp.pcap")
		vm.Must(t, err)
		defer file.Close()
		speakers, _ := ReadCapture(file)
		return slices.ContainsFunc(speakers, func(s Speaker) bool { return configured(s.Neighbor) })
	})
}
