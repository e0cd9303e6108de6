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

	value             string
	line              fabric.Line
	doubt             fabric.Step // not 0 on what was not understood
	deleted, inactive bool
	size              int32
	first, last, next *Node
	byName            map[string]*Node // once there are many children
}

func (n *Node) live() bool { return !n.deleted && !n.inactive }

// find gives a child even if it is deleted or inactive.
func (n *Node) find(name string) *Node {
	if n.byName != nil {
		return n.byName[name]
	}
	child := n.first
	for child != nil && child.Name != name {
		child = child.next
	}
	return child
}

// At follows a path, and gives nil if any of it is absent or inactive.
func (n *Node) At(path ...string) *Node {
	for _, name := range path {
		if n == nil {
			break
		}
		if n = n.find(name); n != nil && !n.live() {
			return nil
		}
	}
	return n
}

// All yields the children that are in force and understood, in order of first mention.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n == nil {
			return
		}
		for child := n.first; child != nil; child = child.next {
			if child.live() && child.doubt == 0 && !yield(child) {
				return
			}
		}
	}
}

// First gives the first of All, or nil.
func (n *Node) First() *Node {
	for child := range n.All() {
		return child
	}
	return nil
}

// Value is that of a Leaf, or "".
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.value
}

// Int is the Value of a Leaf that holds a number, or 0.
func (n *Node) Int() int {
	if n.Value() == "" {
		return 0
	}
	number, _ := strconv.Atoi(n.value)
	return number
}

// Line is where a Leaf was last set, or any other node first named.
func (n *Node) Line() fabric.Line {
	if n == nil {
		return 0
	}
	return n.line
}

// Remove deletes the node and all below it.
func (n *Node) Remove() {
	if n != nil {
		*n = Node{Name: n.Name, next: n.next, deleted: true}
	}
}

// Detach takes the node out of its tree, and gives it.
func (n *Node) Detach() *Node {
	if n == nil {
		return nil
	}
	detached := *n
	n.Remove()
	return &detached
}

// Doubt has what the statements that were not understood, at the node or below it, could affect.
func (n *Node) Doubt() iface.Doubts { return n.DoubtWithin(MaxWords) }

// DoubtWithin covers the node and depth levels below it.
func (n *Node) DoubtWithin(depth int) (d iface.Doubts) {
	n.gatherDoubts(&d, depth)
	return d
}

func (n *Node) gatherDoubts(d *iface.Doubts, depth int) {
	if n == nil || !n.live() {
		return
	}
	d.Add(n.doubt, n.line)
	for child := n.first; child != nil && depth > 0; child = child.next {
		child.gatherDoubts(d, depth-1)
	}
}
