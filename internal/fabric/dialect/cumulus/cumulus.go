// Package cumulus reads and writes NVIDIA Cumulus Linux's NVUE, as commands or as YAML.
package cumulus

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// Dialect describes Cumulus Linux.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "cumulus", Read: read, PortName: portName, Write: write, Signs: []fabric.Sign{
		{Start: "nv set ", Weight: 2 * fabric.Proof},
		{Start: "sudo nv set ", Weight: 2 * fabric.Proof},
		{Start: "nv unset ", Weight: fabric.Proof},
		{Start: "nv config ", Weight: fabric.Proof},
		{Start: "- set:", Weight: 2 * fabric.Proof},
		{Start: "- header:", Weight: fabric.Strong},
		{Start: "nvue-api-version:", Weight: 2 * fabric.Proof},
		{Start: `"nvue-api-version":`, Weight: 2 * fabric.Proof},
		{Start: `{"header":*nvue`, Weight: 2 * fabric.Proof},
		{Start: `[{"header":*nvue`, Weight: 2 * fabric.Proof},
		{Start: "swp*:", Weight: fabric.Strong},
		{Start: "roce:", Weight: fabric.Strong},
	}}
}

func read(text string) (*fabric.Switch, error) {
	sw := new(fabric.Switch)
	s := scanner{tree: tree.New(&schema, sw, len(text)), sw: sw}
	if err := s.scan(text); err != nil {
		return nil, fmt.Errorf("line %d: %w", s.line, err)
	}
	r := resolver{tree: s.tree, sw: sw, root: s.tree.Root, lost: s.lost}
	r.addPorts()
	if s.tree.Err != nil {
		return nil, s.tree.Err
	}
	return sw, nil
}

func portName(typed string) (string, bool) {
	name := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	rest, found := strings.CutPrefix(name, "swp")
	cage, lane, split := strings.Cut(rest, "s")
	_, cageOK := cli.Number(cage)
	if _, laneOK := cli.Number(lane); !found || !cageOK || split && !laneOK {
		return "", false
	}
	return name, true
}

// expandNames reads "swp1,4-11,swp2s0-3": a bare number takes the prefix before
// it. It also takes "swp1-swp4" and "swp1-4s0-1".
func expandNames(word string) (names []string, err error) {
	const longestName = 64
	prefix := ""
	for item := range strings.SplitSeq(word, ",") {
		if item == "" || len(item) > longestName {
			return nil, nil
		}
		if isDigit(item[0]) {
			item = prefix + item
		}
		before := len(names)
		if names, err = appendRange(names, "", item); err != nil {
			return nil, err
		}
		if len(names) == before {
			return nil, nil
		}
		prefix = strings.TrimRight(names[len(names)-1], digits)
	}
	return names, nil
}

const digits = "0123456789"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func appendRange(names []string, done, item string) (_ []string, err error) {
	if len(names) >= fabric.MaxPorts {
		return nil, fabric.ErrTooManyPorts
	}
	head, tail, _ := strings.Cut(item, "-")
	stem := strings.TrimRight(head, digits)
	tail = strings.TrimPrefix(tail, stem)
	rest := strings.TrimLeft(tail, digits)
	if stem == head || rest == tail { // no range, though a name may have a hyphen
		return append(names, done+item), nil
	}
	first, _ := cli.Number(head[len(stem):])
	last, _ := cli.Number(tail[:len(tail)-len(rest)])
	if first > last {
		return append(names, done+item), nil
	}
	for n := first; n <= last && err == nil; n++ {
		names, err = appendRange(names, done+stem+strconv.Itoa(n), rest)
	}
	return names, err
}

func expandNumbers(word string, greatest int) (numbers []string) {
	var all cli.Set
	for _, span := range cli.Spans(word, cli.Span{Last: greatest}) {
		for n := span.First; n <= span.Last; n++ {
			all |= 1 << n
		}
	}
	for n := range all.All() {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}
