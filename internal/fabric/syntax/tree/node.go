package tree

import (
	"iter"
	"strconv"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A Node is a keyword, a key of a List or a member of a Set. Its methods take
// nil for a node that is absent, so that look-ups can be chained.
type Node struct {
	Name    string
	Removed bool // an entry of a Log that takes its values away

	value    string
	line     fabric.Line
	doubt    fabric.Step // what the node could affect, if its statement was not understood; otherwise 0
	deleted  bool        // the node only keeps its place in the order, in case it is set again
	inactive bool
	children []*Node          // in order of first mention
	byName   map[string]*Node // the same nodes; nil while they are few enough to search
}

// live reports whether the node is in force.
func (n *Node) live() bool { return !n.deleted && !n.inactive }

// find gives a child even if it is deleted or inactive.
func (n *Node) find(name string) *Node {
	if n.byName != nil {
		return n.byName[name]
	}
	for _, child := range n.children {
		if child.Name == name {
			return child
		}
	}
	return nil
}

// adopt makes child the last of the node's children.
func (n *Node) adopt(child *Node) {
	const tooManyToSearch = 12
	n.children = append(n.children, child)
	if n.byName != nil {
		n.byName[child.Name] = child
	} else if len(n.children) == tooManyToSearch {
		n.byName = map[string]*Node{}
		for _, each := range n.children {
			n.byName[each.Name] = each
		}
	}
}

// set replaces what the last statement about the node said.
func (n *Node) set(value string, line fabric.Line, doubt fabric.Step) {
	n.value, n.line, n.doubt = value, line, doubt
}

// At follows a path, and gives nil if any of it is absent or inactive.
func (n *Node) At(path ...string) *Node {
	for _, name := range path {
		if n == nil {
			break
		}
		n = n.find(name)
		if n != nil && !n.live() {
			return nil
		}
	}
	return n
}

// All yields the children that are in force and understood, in order of first mention.
// It also yields those that are added meanwhile, as when one Junos group applies another.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for i := 0; n != nil && i < len(n.children); i++ {
			if child := n.children[i]; child.live() && child.doubt == 0 && !yield(child) {
				return
			}
		}
	}
}

// First gives the first child that All yields, or nil.
func (n *Node) First() *Node {
	for child := range n.All() {
		return child
	}
	return nil
}

// Value gives the value of a Leaf, or "" for any other node.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.value
}

// Int gives the value of a Leaf that holds a number, or 0.
func (n *Node) Int() int {
	number, _ := strconv.Atoi(n.Value())
	return number
}

// Line gives the line where a Leaf was last set, or any other node first named.
func (n *Node) Line() fabric.Line {
	if n == nil {
		return 0
	}
	return n.line
}

// Remove deletes the node and all below it.
func (n *Node) Remove() {
	if n != nil {
		*n = Node{Name: n.Name, deleted: true}
	}
}

// Detach takes the node out of its tree, and returns it with all below it.
func (n *Node) Detach() *Node {
	if n == nil {
		return nil
	}
	detached := *n
	n.Remove()
	return &detached
}

// Doubts gives what the statements that were not understood, at the node or below it, could affect.
func (n *Node) Doubts() iface.Doubts { return n.DoubtsWithin(MaxWords) }

// DoubtsWithin is Doubt for the node and no more than depth levels below it.
func (n *Node) DoubtsWithin(depth int) (d iface.Doubts) {
	n.gatherDoubts(&d, depth)
	return d
}

func (n *Node) gatherDoubts(d *iface.Doubts, depth int) {
	if n == nil || !n.live() || depth < 0 {
		return
	}
	d.Add(n.doubt, n.line)
	for _, child := range n.children {
		child.gatherDoubts(d, depth-1)
	}
}
