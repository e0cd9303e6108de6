package policy

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/internal/text"
)

// A node is a TOML value that knows its line, which the library's decoder does not keep.
type node struct {
	name     string // name is the key, and is empty for an item of a list.
	line     int
	kind     unstable.Kind  // kind is Table for every form of table.
	text     string         // text is the value of a scalar.
	raw      unstable.Range // raw is where a scalar is in the file.
	parent   *node
	depth    int
	children []*node // children are in the file's order.
	byName   map[string]*node
	origin   origin
	faulty   bool // faulty says that this node, or one inside it, has been reported.
}

// An origin is how a table came to be, which decides what may add to it.
type origin uint8

const (
	implied origin = iota // the a of [a.b]
	header                // the b of [a.b]
	dotted                // the a of a.b = 1
	literal               // the b of a.b = 1, even if the value is an inline table
)

// String is the key as it is written inside its section: "roce.dscp".
func (n *node) String() string {
	if n.parent != nil && n.parent.kind == unstable.Array {
		return "an item of " + n.parent.String()
	}
	isInGroup := n.depth == 3 && strings.EqualFold(n.parent.parent.name, "ports")
	if n.depth <= 1 || isInGroup {
		return clip(n.name)
	}
	return n.parent.String() + "." + clip(n.name)
}

// isForeign reports whether n is outside the tables of a policy. Its outermost key is then the one fault to report.
func (n *node) isForeign() bool {
	for n.depth > 1 {
		n = n.parent
	}
	return !slices.Contains(keysOf(topLevel), strings.ToLower(n.name))
}

// maxQuoted is how many bytes of a user's text an error quotes.
const maxQuoted = 80

// clip keeps a user's text short enough to quote.
func clip(s string) string { return text.Clip(s, maxQuoted) }

func (n *node) add(name string, line int) *node {
	child := &node{name: name, line: line, kind: unstable.Table, parent: n, depth: n.depth + 1}
	n.children = append(n.children, child)
	if n.kind == unstable.Table {
		if n.byName == nil {
			n.byName = map[string]*node{}
		}
		n.byName[name] = child
	}
	return child
}

// leaves visits the values of a table whose keys have dots of their own, quoted or not.
func (n *node) leaves(prefix string, visit func(key string, leaf *node)) {
	for _, child := range n.children {
		if child.kind == unstable.Table && len(child.children) > 0 {
			child.leaves(prefix+clip(child.name)+".", visit)
		} else {
			visit(prefix+child.name, child)
		}
	}
}

// conflictsWith reports whether TOML forbids a key to name n again. The key is a header or has a value, as its origin
// says, and n is its last part or one on the way there.
func (n *node) conflictsWith(key origin, isLast bool) bool {
	if key == literal {
		return isLast || n.origin == literal || n.origin == header
	}
	return n.origin == literal || isLast && n.origin != implied
}
