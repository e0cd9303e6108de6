// Package os9 reads and writes Dell OS9, also known as FTOS.
package os9

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// Dialect is dell-os9.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{
		Name: "dell-os9",
		Signs: []fabric.Sign{
			{Start: "! Version 9.", Weight: fabric.Proof},
			{Start: "stack-unit ", Weight: fabric.Proof},
			{Start: "boot system stack-unit ", Weight: fabric.Proof},
			{Start: "dcb-map ", Weight: fabric.Proof},
			{Start: "priority-pgid ", Weight: fabric.Proof},
			{Start: "portmode hybrid", Weight: fabric.Proof},
			{Start: "service-class dynamic dot1p", Weight: fabric.Proof},
			{Start: "policy-map-input ", Weight: fabric.Proof},
			{Start: "qos-policy-output ", Weight: fabric.Proof},
			{Start: "port-channel-protocol ", Weight: fabric.Proof},
			{Start: "dcb enable", Weight: fabric.Strong},
			{Start: "flowcontrol rx ", Weight: fabric.Strong},
			{Start: "interface TenGigabitEthernet ", Weight: fabric.Strong},
			{Start: "interface twentyFiveGigE ", Weight: fabric.Strong},
			{Start: "interface fortyGigE ", Weight: fabric.Strong},
			{Start: "interface fiftyGigE ", Weight: fabric.Strong},
			{Start: "interface hundredGigE ", Weight: fabric.Strong},
		},
		Read:     read,
		PortName: kinds().PhysicalName,
		Write:    write,
	}
}

func kinds() cli.Kinds {
	return cli.Kinds{
		{Name: "TenGigabitEthernet "}, {Name: "twentyFiveGigE ", Alias: "tf"}, {Name: "fortyGigE "}, {Name: "fiftyGigE "},
		{Name: "hundredGigE "}, {Name: "GigabitEthernet "},
		{Name: "Port-channel ", Role: cli.Aggregate}, {Name: "Vlan ", Role: cli.VLAN},
	}
}

// speedOf gives the speed that a port's name states.
func speedOf(name string) fabric.Speed {
	switch name[:2] {
	case "Te":
		return 10 * fabric.Gbit
	case "tw":
		return 25 * fabric.Gbit
	case "fo":
		return 40 * fabric.Gbit
	case "fi":
		return 50 * fabric.Gbit
	case "hu":
		return 100 * fabric.Gbit
	}
	return fabric.Gbit
}

// framing is the header and the FCS.
func framing() fabric.Framing { return fabric.Framing{Untagged: 18, Tagged: 22} }

// A layout has the queue of each priority. Policies name queues, and DCB names priorities.
type layout [8]fabric.Queue

func eightQueues() layout { return layout{1, 0, 2, 3, 4, 5, 6, 7} }
func fourQueues() layout  { return layout{0, 0, 0, 1, 2, 3, 3, 3} }

// eightQueuesNote heads what is rendered, and names the platform when that is read back.
const eightQueuesNote = "For a switch with eight queues, such as the Z9100."
