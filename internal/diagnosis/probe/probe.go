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

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

// MaxAddresses is the most that one run takes.
const MaxAddresses = 4096

// atOnce addresses are probed, each with one packet in flight. It stays below the usual limit of 1024 open files.
const atOnce = 256

// pace spaces the addresses after those. The kernel keeps each neighbour for at least 5 s, in a table
// of 1024 by default, and one that is full stops the host's other traffic to new peers.
const pace = 10 * time.Millisecond

// Caveat is what no run can show.
const Caveat = "ICMP takes one path: this says nothing of other ECMP paths, nor of whether PFC pauses."

// A Result is what probe prints.
type Result struct {
	Schema   int               `json:"schema"`
	Findings []finding.Finding `json:"findings"`
	Paths    []Path            `json:"paths"`
}

// A Path is what was seen of one address.
type Path struct {
	Address    netip.Addr     `json:"address"`
	Status     finding.Status `json:"status"` // the worst of its findings
	Port       string         `json:"port,omitempty"`
	Source     netip.Addr     `json:"source,omitzero"`
	DSCP       *dcb.DSCP      `json:"dscp,omitempty"` // as it came back
	ECN        string         `json:"ecn,omitempty"`
	Largest    int            `json:"largest_packet,omitempty"`
	RoCEPacket int            `json:"roce_packet,omitempty"`

	findings []finding.Finding
}

// ParseAddresses takes unicast addresses. A host's name would resolve to its management address.
func ParseAddresses(args []string) (addresses []netip.Addr, err error) {
	if len(args) > MaxAddresses {
		return nil, fmt.Errorf("%d addresses are more than the limit of %d", len(args), MaxAddresses)
	}
	seen := map[netip.Addr]bool{}
	for _, arg := range args {
		a, bad := netip.ParseAddr(arg)
		switch a = a.Unmap(); {
		case bad != nil:
			err = errors.Join(err, fmt.Errorf("%.80q is not an IP address: give the address of the far RoCE port", arg))
		case !a.IsGlobalUnicast() && !a.IsLinkLocalUnicast():
			err = errors.Join(err, fmt.Errorf("%s is not the address of one other host", a))
		case !seen[a]:
			seen[a], addresses = true, append(addresses, a)
		}
	}
	return addresses, err
}

// Run probes each address from the source that suits it. What is not done within limit is unknown.
func (n *Network) Run(ctx context.Context, sources []Source, addresses []netip.Addr, limit time.Duration) ([]Path, error) {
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

func (n *Network) probe(ctx context.Context, sources []Source, to netip.Addr) (Path, error) {
	if n.isOwn(to) {
		return unprobed(to, finding.Unsupported, "is on this host, so there is no path to probe", ""), nil
	}
	from, found := n.choose(sources, to)
	if !found {
		return unprobed(to, finding.Fail, "no RoCE port has an address of this kind to send from", "see roce-host check"), nil
	}
	if ctx.Err() != nil {
		return pathOf(from, to, measurement{unfinished: context.Cause(ctx)}), nil
	}
	socket, err := dial(ctx, from, to)
	if errors.Is(err, ErrPermission) {
		return Path{}, err
	}
	if errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH) {
		return pathOf(from, to, measurement{small: answer{outcome: refused, why: "there is no route through " + from.Interface}}), nil
	}
	if err != nil {
		return pathOf(from, to, measurement{unfinished: err}), nil
	}
	defer func() { _ = socket.conn.Close() }()
	return pathOf(from, to, measure(ctx, socket, rdma.ToSFor(from.DSCP), from.MTU)), nil
}

func unprobed(to netip.Addr, status finding.Status, message, fix string) Path {
	return Path{Address: to, findings: []finding.Finding{{ID: idReply, Status: status, Message: message, Fix: fix}}}
}

func pathOf(from Source, to netip.Addr, m measurement) Path {
	p := Path{Address: to, Port: from.Name, Source: from.Address, Largest: m.largest, RoCEPacket: from.rocePacket(), findings: judge(from, m)}
	if m.small.outcome == echoed {
		p.DSCP, p.ECN = new(m.small.tos.DSCP()), ecnOf(m.small.tos).String()
	}
	return p
}

// Summarize applies a policy's waivers, and gives one finding for all the addresses that share it.
func Summarize(paths []Path, waivers *policy.Policy) *Result {
	type located struct {
		finding.Finding
		address string
	}
	r := &Result{Schema: report.Schema, Paths: slices.Clone(paths)}
	var all []located
	for i, p := range paths {
		findings := waivers.Waive(p.findings)
		worst := slices.IndexFunc(finding.Statuses(), func(s finding.Status) bool { return finding.Any(findings, s) })
		r.Paths[i].Status = finding.Statuses()[worst]
		for _, f := range findings {
			all = append(all, located{f, p.Address.String()})
		}
	}
	for _, alike := range text.GroupBy(all, func(l located) finding.Finding { return l.Finding }) {
		var addresses []string
		for _, l := range alike {
			addresses = append(addresses, l.address)
		}
		f := alike[0].Finding
		f.Message = text.Fold(addresses) + ": " + f.Message
		r.Findings = append(r.Findings, f)
	}
	return r
}

// Print writes the problems, and then a row for the addresses whose paths are alike.
func (r *Result) Print(out *report.Printer) {
	out.Problems(r.Findings)
	rows := [][]string{{"status", "port", "from", "dscp", "ecn", "largest", "roce needs", "to"}}
	for _, alike := range text.GroupBy(r.Paths, Path.cells) {
		var addresses []string
		for _, p := range alike {
			addresses = append(addresses, p.Address.String())
		}
		cells := alike[0].cells()
		rows = append(rows, append(cells[:], text.Fold(addresses)))
	}
	out.Table("", rows)
	out.Line("")
	out.Line("%s", Caveat)
}

func (p Path) cells() [7]string {
	cells := [...]string{string(p.Status), "-", "-", "-", "-", "-", "-"}
	if p.Source.IsValid() {
		cells[1], cells[2], cells[6] = p.Port, p.Source.String(), fmt.Sprint(p.RoCEPacket)
	}
	if p.DSCP != nil {
		cells[3], cells[4] = fmt.Sprint(*p.DSCP), p.ECN
	}
	if p.Largest != 0 {
		cells[5] = fmt.Sprint(p.Largest)
	}
	return cells
}
