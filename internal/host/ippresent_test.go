package host

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWhichRefusalsAreWorthWaitingFor(t *testing.T) {
	const up, down = 2, 3
	addr := netip.MustParseAddr
	now := &presentState{
		links:     map[int]*Link{up: {Up: true}, down: {}},
		addresses: map[netip.Addr]ipEntry{addr("fd00::1"): {tentative: true}, addr("fd00::2"): {}},
	}
	routeFrom := func(source string) ipEntry { return ipEntry{kind: EntryRoute, link: up, address: addr(source)} }
	for name, c := range map[string]struct {
		entry   ipEntry
		refusal error
		want    bool
	}{
		"a nexthop without carrier":   {ipEntry{kind: EntryNexthop, link: up}, unix.ENETDOWN, true},
		"a nexthop on a down link":    {ipEntry{kind: EntryNexthop, link: down}, unix.ENETDOWN, false},
		"an invalid nexthop":          {ipEntry{kind: EntryNexthop, link: up}, unix.EINVAL, false},
		"a tentative source":          {routeFrom("fd00::1"), unix.EINVAL, true},
		"a source that is ready":      {routeFrom("fd00::2"), unix.EINVAL, false},
		"a missing source":            {routeFrom("fd00::3"), unix.EINVAL, false},
		"a missing link-local source": {routeFrom("fe80::1"), unix.EINVAL, true},
		"an IPv4 source":              {routeFrom("169.254.0.1"), unix.EINVAL, false},
	} {
		if got := now.mayAcceptLater(c.entry, c.refusal); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
