//go:build vm

package nlconn

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	vm "github.com/roce-host/roce-host/internal/vmtest"
)

func dial(t testing.TB) *Conn {
	t.Helper()
	c, err := Dial(unix.NETLINK_ROUTE)
	vm.Must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func linkRequest(kind, flags int, name string, attrs ...nl.NetlinkRequestData) *nl.NetlinkRequest {
	req := nl.NewNetlinkRequest(kind, flags)
	req.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
	if name != "" {
		req.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(name)))
	}
	req.Data = append(req.Data, attrs...)
	return req
}

func setMTU(name string, flags int, mtu uint32) *nl.NetlinkRequest {
	return linkRequest(unix.RTM_SETLINK, flags, name, &nl.Uint32Attribute{Type: unix.IFLA_MTU, Value: mtu})
}

func linkName(payload []byte) string {
	for kind, value := range Attrs(payload[unix.SizeofIfInfomsg:]) {
		if kind == unix.IFLA_IFNAME {
			return String(value)
		}
	}
	return ""
}

func TestWritesAndTheKernelsErrorText(t *testing.T) {
	vm.Sh(t, "ip link add v0 type veth peer v1")
	c := dial(t)
	vm.Must(t, c.Do(setMTU("v0", 0, 2000), nil))
	vm.Must(t, c.Do(setMTU("v1", unix.NLM_F_ACK, 3000), nil))
	vm.Shows(t, "cat /sys/class/net/v[01]/mtu", "2000 3000")

	refusal, _ := errors.AsType[*Error](c.Do(setMTU("v0", 0, 1), nil))
	vm.Equal(t, &Error{Errno: unix.EINVAL, Text: "mtu less than device minimum"}, refusal)

	vm.Must(t, c.Close())
	vm.Fails(t, os.ErrClosed, c.Do(setMTU("v0", 0, 1500), nil))
}

func TestLongDumpsFromManyGoroutines(t *testing.T) {
	const links = 60 // several datagrams
	vm.Sh(t, "for i in $(seq 60); do echo link add d$i type dummy; done | ip -b -")
	c := dial(t)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			abandoned := c.Do(linkRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP, ""), func([]byte) error { return io.EOF })
			found := 0
			err := c.Do(linkRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP, ""), func(outer []byte) error {
				return c.Do(linkRequest(unix.RTM_GETLINK, 0, linkName(outer)), func(inner []byte) error {
					if name := linkName(inner); name == linkName(outer) && strings.HasPrefix(name, "d") {
						found++
					}
					return nil
				})
			})
			if !errors.Is(abandoned, io.EOF) || err != nil || found != links {
				t.Errorf("%v, %v, %d links", abandoned, err, found)
			}
		})
	}
	wg.Wait()
}

func TestAReplyLargerThanTheBuffer(t *testing.T) {
	for _, flags := range []int{0, unix.NLM_F_DUMP} {
		c := dial(t)
		c.room = 64
		var buf []byte
		vm.Must(t, c.exchange(linkRequest(unix.RTM_GETLINK, flags, "lo"), &buf))
		var names []string
		for m := range messages(buf) {
			if m.kind == unix.RTM_NEWLINK {
				names = append(names, linkName(m.payload))
			}
		}
		want := "lo"
		if flags != 0 {
			want = vm.Sh(t, "ip -br link | cut -d' ' -f1")
		}
		vm.Equal(t, want, strings.Join(names, " "))
	}
}

func BenchmarkGetLink(b *testing.B) {
	b.Run("nlconn", func(b *testing.B) {
		c := dial(b)
		b.ReportAllocs()
		for b.Loop() {
			if err := c.Do(linkRequest(unix.RTM_GETLINK, 0, "lo"), nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		c, req, buf := dial(b), linkRequest(unix.RTM_GETLINK, 0, "lo").Serialize(), make([]byte, datagramRoom)
		for b.Loop() {
			_, errWrite := unix.Write(c.fd, req)
			if _, err := unix.Read(c.fd, buf); err != nil || errWrite != nil {
				b.Fatal(errWrite, err)
			}
		}
	})
	b.Run("Execute", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := linkRequest(unix.RTM_GETLINK, 0, "lo").Execute(unix.NETLINK_ROUTE, 0); err != nil {
				b.Fatal(err)
			}
		}
	})
}
