// Package eos reads and writes Arista EOS.
package eos

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// Dialect is arista-eos.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "arista-eos", Read: read, PortName: kinds().PhysicalName, Write: write, Signs: []fabric.Sign{
		{Start: "! device: *EOS", Weight: 2 * fabric.Proof},
		{Start: "!RANCID-CONTENT-TYPE: arista", Weight: 2 * fabric.Proof},
		{Start: "transceiver qsfp default-mode ", Weight: fabric.Proof},
		{Start: "service routing protocols model ", Weight: fabric.Proof},
		{Start: "vlan internal order ", Weight: fabric.Proof},
		{Start: "management api ", Weight: fabric.Proof},
		{Start: "interface Management1", Weight: fabric.Proof},
		{Start: "qos profile ", Weight: fabric.Proof},
		{Start: "service-profile ", Weight: fabric.Proof},
		{Start: "qos map * to traffic-class ", Weight: fabric.Proof},
		{Start: "qos map traffic-class * to ", Weight: fabric.Proof},
		{Start: "tx-queue ", Weight: fabric.Proof},
		{Start: "uc-tx-queue ", Weight: fabric.Proof},
		{Start: "priority-flow-control priority * no-drop", Weight: fabric.Proof},
		{Start: "policy-map type quality-of-service ", Weight: fabric.Proof},
		{Start: "*(config-if-Et", Weight: fabric.Proof},
		{Start: "priority-flow-control on", Weight: fabric.Strong},
		{Start: "qos trust dscp", Weight: fabric.Strong},
		{Start: "qos trust cos", Weight: fabric.Strong},
		{Start: "l2 mtu ", Weight: fabric.Strong},
		{Start: "speed forced ", Weight: fabric.Strong},
		{Start: "interface Port-Channel", Weight: fabric.Strong},
		{Start: "vrf instance ", Weight: fabric.Strong},
		{Start: "   no switchport", Weight: fabric.Strong},
		{Start: "   switchport", Weight: fabric.Hint},
		{Start: "interface Ethernet", Weight: fabric.Hint},
	}}
}

func kinds() cli.Kinds {
	return cli.Kinds{{Name: "Ethernet"}, {Name: "Port-Channel", Role: cli.Aggregate}}
}

// l2Framing is what "l2 mtu" is taken to count; "mtu" counts the IP packet.
func l2Framing() fabric.Framing { return fabric.Framing{Untagged: 18, Tagged: 22, Slack: 18} }

// switchedMTU is what a switched port passes on every platform, whatever its "mtu".
const switchedMTU = 9214
