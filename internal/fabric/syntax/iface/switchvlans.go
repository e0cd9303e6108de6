package iface

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/policy"
)

// CreateVLANs adds the <vlans> to those that the switch forwards or, negated, removes them.
// It is for the switches on which a trunk carries only the VLANs that exist.
func (f *File[Q]) CreateVLANs(l *cli.Line) { ChangeVLANs(&f.Switch.VLANs, l.Args[0].Spans, !l.No, l) }

// SetAccess makes VLAN <n> that of the selected interfaces while they are in access mode.
func (f *File[Q]) SetAccess(l *cli.Line) {
	for _, i := range f.Each(l) {
		i.Access = Setting(l.Args[0].N, l)
	}
}

// resolveSwitchVLANs completes what the switch knows of its VLANs.
func (f *File[Q]) resolveSwitchVLANs(defaults *Defaults) {
	// A file without a host name is a fragment, which may lack the line that creates a VLAN.
	if f.Switch.Hostname == "" {
		f.Switch.VLANs.Basis = min(f.Switch.VLANs.Basis, fabric.Likely)
	}
	f.Switch.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{}
	for name, i := range f.Interfaces.All() {
		if i.Role != cli.VLAN || !i.Routes || i.Shutdown {
			continue
		}
		id, err := strconv.Atoi(strings.TrimLeftFunc(name, func(c rune) bool { return !unicode.IsDigit(c) }))
		if err != nil || id > fabric.MaxVLAN {
			continue
		}
		usual := defaults.RoutedMTU
		usual.Line = i.Line
		mtu := i.MTU.Or(usual)
		mtu.Value -= defaults.RoutedHeaders
		if line := i.Doubts.Of(fabric.StepMTU); line != 0 {
			mtu = fabric.Fact[int]{Line: line}
		}
		f.Switch.RoutedMTU[policy.VLANID(id)] = mtu
	}
}

// SetAddress follows a line that gives the selected interfaces an IP address or, negated, takes it away.
func (f *File[Q]) SetAddress(l *cli.Line) {
	for _, i := range f.Each(l) {
		i.Routes = !l.No
	}
}
