package tree

import (
	"cmp"
	"errors"

	"github.com/roce-host/roce-host/internal/fabric"
)

// MaxWords limits the path under which statements are nested.
const MaxWords = 128

// These errors name the limits that a file can pass.
var (
	ErrTooDeep = errors.New("nested more deeply than the limit of 128 words")
	ErrTooMuch = errors.New("its ranges, groups or aliases stand for more statements than a switch can hold")
)

// A Tree is a configuration as the commands so far have left it.
type Tree struct {
	Root *Node
	// Err is the first limit that was passed. The tree is then of no use.
	Err error
	// Anywhere has the keywords that may stand at every level, even in place of a key.
	Anywhere []Rule

	schema *Rule
	sw     *fabric.Switch // it gets the remarks
	budget int            // what Spend has left
}

// New gives an empty tree for a file of size bytes, whose remarks go to sw.
func New(schema *Rule, sw *fabric.Switch, size int) *Tree {
	const forAnyFile, forEachByte = 32 << 20, 16
	return &Tree{Root: new(Node), schema: schema, sw: sw, budget: forAnyFile + forEachByte*size}
}

// Spend accounts for a step that handles size bytes, and reports whether to go
// on. It keeps time and memory linear however a file multiplies its statements.
func (t *Tree) Spend(size int) bool {
	const stepCost = 16
	t.budget -= stepCost + size
	if t.budget < 0 {
		t.Fail(ErrTooMuch)
	}
	return t.Err == nil
}

// Fail sets Err, unless it is set already.
func (t *Tree) Fail(err error) { t.Err = cmp.Or(t.Err, err) }

// Child gives the child of that name, which it adds if need be.
func (t *Tree) Child(parent *Node, name string, line fabric.Line) *Node {
	child := parent.find(name)
	if child == nil {
		return t.push(parent, name, line)
	}
	if child.deleted {
		child.deleted = false
		child.line = line
	}
	return child
}

// push adds a child, even if the parent has one of that name.
func (t *Tree) push(parent *Node, name string, line fabric.Line) *Node {
	const nodeCost = 48
	t.Spend(nodeCost)
	child := &Node{Name: name, line: line}
	parent.adopt(child)
	return child
}
