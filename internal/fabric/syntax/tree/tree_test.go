package tree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
)

var errHugeRange = errors.New("the range is too long")

var testSchema = Rule{Open: true, Rules: []Rule{
	{Word: "port", Kind: List, Rules: portRules, Expand: splitKeys, Beside: []Rule{{Word: "count", Kind: Leaf}}},
	{Word: "group", Kind: List, Rules: portRules},
}}

var portRules = []Rule{
	{Word: "mtu", Kind: Leaf, Max: 9216, Steps: fabric.StepMTU},
	{Word: "disable", Kind: Flag},
	{Word: "description", Kind: Skip},
	{Word: "pfc", Kind: Set, Max: 7, Steps: fabric.StepPFC},
	{Word: "vlan", Kind: Log, Steps: fabric.StepVLAN, Valid: func(word string) bool { return !OneOf(word, "bad") }},
	{Word: "bond", Rules: []Rule{{Kind: Leaf}}},
	{Word: "then", Open: true, Inline: true, Rules: []Rule{{Word: "class", Kind: Leaf}}},
	{Word: "queue", Kind: List, Steps: fabric.StepECN, Rules: []Rule{{Word: "ecn", Kind: Flag}}},
}

func splitKeys(word string) ([]string, error) {
	if word == "huge" {
		return nil, errHugeRange
	}
	return strings.Split(word, ","), nil
}

// build carries out commands that are separated by "; ", each on a line of its own.
func build(commands string) (*Tree, *fabric.Switch) {
	ops := map[string]Op{"set": Add, "delete": Delete, "deactivate": Deactivate, "activate": Activate}
	sw := new(fabric.Switch)
	t := New(&testSchema, sw, len(commands))
	for i, command := range strings.Split(commands, "; ") {
		words := strings.Fields(command)
		t.Edit(ops[words[0]], words[1:], fabric.Line(i+1))
	}
	return t, sw
}

// outline writes what is in force below n as "name=value name(children) -removed".
func outline(n *Node) string {
	var parts []string
	for child := range n.All() {
		part := child.Name
		switch {
		case child.Removed:
			part = "-" + part
		case child.Value() != "":
			part += "=" + child.Value()
		case child.First() != nil:
			part += "(" + outline(child) + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestEdit(t *testing.T) {
	for _, c := range []struct{ name, commands, want string }{
		{"a leaf is replaced", "set port a mtu 1500; set port a mtu 9000 disable", "a(mtu=9000 disable)"},
		{"abbreviations", "set po a MTU 9000 dis", "a(mtu=9000 disable)"},
		{"what does not matter", "set system password x; set port a description mtu 9000", "a"},
		{"a leaf without a value", "set port a mtu", "a"},
		{"a range", "set port a,b disable", "a(disable) b(disable)"},
		{"a keyword in place of a key", "set port count 2", "count=2"},
		{"a set", "set port a pfc 3 4 mtu 9000; set port a pfc 5; delete port a pfc 4", "a(pfc(3 5) mtu=9000)"},
		{"a log", "set port a vlan 1-9; delete port a vlan 5; set port a vlan 5", "a(vlan(1-9 -5 5))"},
		{"a value without a keyword", "set port a bond ae0", "a(bond(=ae0))"},
		{"inline", "set port a then log class x mtu 9000", "a(then(class=x) mtu=9000)"},
		{"deleting a leaf", "set port a mtu 9000 disable; delete port a mtu", "a(disable)"},
		{"deleting what is absent", "set port a; delete port b mtu", "a"},
		{"deleting keeps the order", "set port a,b disable; delete port a; set port a", "a b(disable)"},
		{"deleting everything", "set port a; delete; set port b", "b"},
		{"deactivating", "set port a,b disable; deactivate port a,b; activate port b", "b(disable)"},
	} {
		tree, sw := build(c.commands)
		if got := outline(tree.Root.At("port")); got != c.want || sw.Remarks != nil || tree.Err != nil {
			t.Errorf("%s: got %q, %v, %v; want %q", c.name, got, sw.Remarks, tree.Err, c.want)
		}
	}
}

func TestWhatIsNotUnderstoodIsADoubt(t *testing.T) {
	for _, c := range []struct {
		commands, quoted string
		step             fabric.Step
		line             fabric.Line // 0 if the doubt is gone
	}{
		{"set port a; set port a mtu 99999 more", "port a mtu 99999", fabric.StepMTU, 2},
		{"set port a,b pfc 8", "port a,b pfc 8", fabric.StepPFC, 1},
		{"set port a vlan bad", "port a vlan bad", fabric.StepVLAN, 1},
		{"set port a queue 3 odd hunter2", "port a queue 3 odd", fabric.StepECN, 1},
		{"set port a mtu x; set port a mtu 9000", "port a mtu x", fabric.StepMTU, 0},
		{"set port a queue 3 odd; delete port a queue 3 odd", "port a queue 3 odd", fabric.StepECN, 0},
	} {
		tree, sw := build(c.commands)
		if len(sw.Remarks) != 1 || sw.Remarks[0].Text != "not understood: "+c.quoted {
			t.Errorf("%s: got remarks %v, want one that quotes %q", c.commands, sw.Remarks, c.quoted)
		}
		if doubts := tree.Root.Doubts(); doubts.Of(c.step) != c.line {
			t.Errorf("%s: got doubts %v, want line %d", c.commands, doubts, c.line)
		}
		if doubts := tree.Root.DoubtsWithin(2); doubts.First() != 0 {
			t.Errorf("%s: got doubts %v above the statement", c.commands, doubts)
		}
	}
}

// wildcard is a Merger for which "*" stands for every name, and a disabled node takes nothing.
type wildcard struct{}

func (wildcard) Refuses(n *Node) bool { return n.At("disable") != nil }

func (wildcard) Pattern(name string) func(string) bool {
	if name != "*" {
		return nil
	}
	return func(string) bool { return true }
}

func TestInherit(t *testing.T) {
	tree, _ := build("set group * mtu 9000 pfc 3; set port own mtu 1500 pfc 4; set port refusing disable; " +
		"set port inactive mtu 1500; deactivate port inactive mtu")
	ports := tree.Root.At("port")
	tree.Inherit(ports, tree.Root.At("group").Detach(), wildcard{})
	const want = "port(own(mtu=1500 pfc(4 3)) refusing(disable) inactive(mtu=9000 pfc(3)))"
	if got := outline(tree.Root); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if line := ports.At("inactive", "mtu").Line(); line != 1 {
		t.Errorf("the inherited MTU is of line %d, want the group's", line)
	}
}

func TestManyChildrenKeepTheirOrderAndValues(t *testing.T) {
	var commands, want, got []string
	for i := 30; i > 0; i-- {
		commands = append(commands, fmt.Sprintf("set port p%d mtu %d", i, i))
		want = append(want, fmt.Sprintf("p%d=%d", i, i))
	}
	tree, _ := build(strings.Join(commands, "; "))
	for port := range tree.Root.At("port").All() {
		got = append(got, fmt.Sprintf("%s=%d", port.Name, tree.Root.At("port", port.Name, "mtu").Int()))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheFirstLimitIsKept(t *testing.T) {
	const tooMuch = 1 << 30
	tree, _ := build("set port a")
	if tree.Spend(tooMuch) || !errors.Is(tree.Err, ErrTooMuch) {
		t.Errorf("got %v, want %v", tree.Err, ErrTooMuch)
	}
	tree, _ = build("set port huge")
	if tree.Spend(tooMuch) || !errors.Is(tree.Err, errHugeRange) {
		t.Errorf("got %v, want %v", tree.Err, errHugeRange)
	}
}
