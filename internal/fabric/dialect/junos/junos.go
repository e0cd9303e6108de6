// Package junos reads and writes Juniper's Junos, with braces or as set commands.
package junos

import (
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// Dialect describes Junos.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "junos", Read: read, PortName: portName, Write: write, Signs: []fabric.Sign{
		{Start: "## Last commit:", Weight: fabric.Proof},
		{Start: "## Last changed:", Weight: fabric.Proof},
		{Start: "class-of-service {", Weight: 2 * fabric.Proof},
		{Start: "set class-of-service ", Weight: 2 * fabric.Proof},
		{Start: "[edit", Weight: fabric.Proof},
		{Start: "host-name *;", Weight: fabric.Proof},
		{Start: "set system host-name ", Weight: fabric.Proof},
		{Start: "set version ", Weight: fabric.Proof},
		{Start: "set groups ", Weight: fabric.Proof},
		{Start: "set interfaces ", Weight: fabric.Proof},
		{Start: "interfaces {", Weight: fabric.Proof},
		{Start: "system {", Weight: fabric.Proof},
		{Start: "unit * {", Weight: fabric.Proof},
		{Start: "classifiers {", Weight: fabric.Proof},
		{Start: "forwarding-classes {", Weight: fabric.Proof},
		{Start: "congestion-notification-profile ", Weight: fabric.Proof},
		{Start: "set forwarding-classes ", Weight: fabric.Proof},
		{Start: "wildcard range set ", Weight: fabric.Proof},
		{Start: "et-*/* {", Weight: fabric.Strong},
		{Start: "xe-*/* {", Weight: fabric.Strong},
	}}
}

func read(text string) (*fabric.Switch, error) {
	sw := new(fabric.Switch)
	t := tree.New(&schema, sw, len(text))
	t.Anywhere = groupRules
	s := scanner{tree: t, sw: sw, rest: text}
	if s.scan(); t.Err != nil {
		return nil, fmt.Errorf("line %d: %w", s.line, t.Err)
	}
	r := resolver{tree: t, sw: sw, root: t.Root, lost: s.lost}
	r.inherit()
	r.addPorts()
	if t.Err != nil {
		return nil, t.Err
	}
	return sw, nil
}

// portName takes "et-0/0/1", "ET-0/0/1:2", "et0/0/1" and, as LLDP may give it, "et-0/0/1.0".
func portName(typed string) (string, bool) {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), ".")
	position := strings.TrimLeft(name, "eglmtx")
	media := name[:len(name)-len(position)]
	position = strings.TrimLeft(position, "- ")
	if !tree.OneOf(media, "et", "xe", "ge", "mge", "xle") {
		return "", false
	}
	rest, channel, channelised := strings.Cut(position, ":")
	numbers := 0
	for number := range strings.SplitSeq(rest, "/") {
		if _, ok := cli.Number(number); !ok {
			return "", false
		}
		numbers++
	}
	if _, ok := cli.Number(channel); numbers != 3 || channelised && !ok {
		return "", false
	}
	if len(name) == len(media)+1+len(position) && name[len(media)] == '-' {
		return name, true
	}
	return media + "-" + position, true
}
