// Package probe finds out whether RoCE's markings and full-size packets survive
// the real path to other hosts. It uses ICMP echo, so they need no software.
package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/rdma"
)

// MaxAddresses is the most addresses that one run takes.
const MaxAddresses = 4096

// atOnce is how many addresses are probed at a time, each with one packet in flight.
// It stays below the usual limit of 1024 open files.
const atOnce = 256

// pace is the time between the starts of further addresses. The kernel keeps each neighbour for at least 5 s,
// in a table of 1024 by default, and a full table stops the host's other traffic to new peers.
const pace = 10 * time.Millisecond

// ParseAddresses reads unicast addresses, and drops repeats. It refuses a host's name, which would resolve to its
// management address.
func ParseAddresses(args []string) (addresses []netip.Addr, errs error) {
	if len(args) > MaxAddresses {
		return nil, fmt.Errorf("%d addresses are more than the limit of %d", len(args), MaxAddresses)
	}
	for _, arg := range args {
		address, err := parseAddress(arg)
		errs = errors.Join(errs, err)
		if err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, errs
}

func parseAddress(arg string) (netip.Addr, error) {
	address, err := netip.ParseAddr(arg)
	if err != nil {
		return address, fmt.Errorf("%.80q is not an IP address: give the address of the far RoCE port", arg)
	}
	address = address.Unmap()
	if !address.IsGlobalUnicast() && !address.IsLinkLocalUnicast() {
		return address, fmt.Errorf("%s is not the address of one other host", address)
	}
	return address, nil
}

// Run probes each address from the source that suits it. What is not done within limit is unknown.
func (n *Network) Run(
	ctx context.Context, sources []Source, addresses []netip.Addr, limit time.Duration,
) ([]Path, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the time limit of %s was reached", limit))
	defer cancel()
	paths := make([]Path, len(addresses))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, to := range addresses {
		if i >= atOnce && ctx.Err() == nil {
			time.Sleep(pace)
		}
		group.Go(func() (err error) {
			paths[i], err = n.probe(ctx, sources, to)
			return err
		})
	}
	return paths, group.Wait()
}

// probe measures the path to one address. Its only error is ErrPermission, which would fail all other addresses too.
func (n *Network) probe(ctx context.Context, sources []Source, to netip.Addr) (Path, error) {
	if n.isOwn(to) {
		return unprobed(to, finding.Unsupported, "is on this host, so there is no path to probe", ""), nil
	}
	from, found := n.choose(sources, to)
	if !found {
		return unprobed(to, finding.Fail,
			"no RoCE port has an address of this kind to send from", "see roce-host check"), nil
	}
	if ctx.Err() != nil {
		return pathOf(from, to, measurement{unfinished: context.Cause(ctx)}), nil
	}
	socket, err := dial(ctx, from, to)
	if errors.Is(err, ErrPermission) {
		return Path{}, err
	}
	if errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH) {
		noRoute := answer{outcome: refused, why: "there is no route through " + from.Interface}
		return pathOf(from, to, measurement{small: noRoute}), nil
	}
	if err != nil {
		return pathOf(from, to, measurement{unfinished: err}), nil
	}
	defer socket.conn.Close()
	return pathOf(from, to, measure(ctx, socket, rdma.ToSFor(from.DSCP), from.MTU)), nil
}
