package iface

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// These are the patterns of the commands that DefineNamed and AccessGroups.Bind follow.
const (
	AccessListCommand  = "[no] <ip|ipv6|mac> access-list <word>"
	AccessGroupCommand = "[no] <ip|ipv6|mac> access-group <word> <in|out>"
)

// FamilyNamed gives the family of the keyword ip, ipv6 or mac.
func FamilyNamed(keyword string) Family {
	switch keyword {
	case "ipv6":
		return IPv6
	case "mac":
		return MAC
	}
	return IPv4
}

// DefineNamed follows an AccessListCommand.
func (a *ACLs) DefineNamed(l *cli.Line) { a.Define(FamilyNamed(l.Args[0].Word), l.Args[1].Word, l) }

// AccessGroups names the lists that filter an interface: one of each family, in each direction.
type AccessGroups [numFamilies]struct{ in, out Name }

// Bind follows an AccessGroupCommand.
func (g *AccessGroups) Bind(l *cli.Line) {
	group, name := &g[FamilyNamed(l.Args[0].Word)], Setting(l.Args[1].Word, l)
	if l.Args[2].Word == "in" {
		group.in = name
	} else {
		group.out = name
	}
}

// Filter gives a port what the lists drop.
func (g *AccessGroups) Filter(r *Resolver, p *fabric.Port, lists *ACLs) {
	for family, group := range g {
		lists.Filter(r, p, Family(family), group.in)
		lists.Filter(r, p, Family(family), group.out)
	}
}
