package tree

import (
	"cmp"
	"errors"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// MaxWords limits the path under which statements are nested.
const MaxWords = 128

// The limits that a file can pass.
var (
	ErrTooDeep = errors.New("nested more deeply than the limit of 128 words")
	ErrTooMuch = errors.New("its ranges, groups or aliases stand for more statements than a switch can hold")
)

// An Op is what a command does to its path.
type Op uint8

// The operations.
const (
	Add Op = iota
	Delete
	Deactivate
	Activate
)

// A Tree is a configuration as the commands so far have left it.
type Tree struct {
	Root *Node
	// Err is the first limit that was passed. The tree is then of no use.
	Err error
	// Anywhere has the keywords that may stand at every level, even in place of a key.
	Anywhere []Rule

	schema *Rule
	sw     *fabric.Switch
	budget int
	spare  []Node

	// The command in hand.
	op       Op
	words    []string
	line     fabric.Line
	reported bool
}

// New gives an empty tree for a file of size bytes, whose remarks go to sw.
func New(schema *Rule, sw *fabric.Switch, size int) *Tree {
	const forAnyFile, forEachByte = 32 << 20, 16
	return &Tree{Root: new(Node), schema: schema, sw: sw, budget: forAnyFile + forEachByte*size}
}

// Spend accounts for a step that handles size bytes, and reports whether to go
// on. It keeps time and memory linear however a file multiplies its statements.
func (t *Tree) Spend(size int) bool {
	const step = 16
	if t.budget -= step + size; t.budget < 0 {
		t.Fail(ErrTooMuch)
	}
	return t.Err == nil
}

// Fail sets Err, unless it is set.
func (t *Tree) Fail(err error) {
	if t.Err == nil {
		t.Err = err
	}
}

// Child gives the child of that name, which it adds if need be.
func (t *Tree) Child(parent *Node, name string, line fabric.Line) *Node {
	child := parent.find(name)
	if child == nil {
		return t.push(parent, name, line)
	}
	if child.deleted {
		child.deleted, child.line = false, line
	}
	return child
}

func (t *Tree) push(parent *Node, name string, line fabric.Line) *Node {
	const batch, many, nodeCost = 128, 12, 48
	if len(t.spare) == 0 {
		t.spare = make([]Node, batch)
	}
	t.Spend(nodeCost)
	child := &t.spare[0]
	t.spare, child.Name, child.line = t.spare[1:], name, line
	if parent.first == nil {
		parent.first = child
	} else {
		parent.last.next = child
	}
	parent.last = child
	if parent.size++; parent.size == many {
		parent.byName = map[string]*Node{}
		for c := parent.first; c != nil; c = c.next {
			parent.byName[c.Name] = c
		}
	} else if parent.size > many {
		parent.byName[name] = child
	}
	return child
}

// Edit carries out one command.
func (t *Tree) Edit(op Op, words []string, line fabric.Line) {
	t.op, t.words, t.line, t.reported = op, words, line, false
	t.within(t.Root, t.schema, nil, 0, words)
}

// within takes the keywords under n, and returns those that belong to the parent.
func (t *Tree) within(n *Node, rule, parent *Rule, steps fabric.Step, words []string) []string {
	if len(words) == 0 {
		t.finish(n)
	}
	for len(words) > 0 && t.Spend(len(words[0])) {
		sub := rule.Find(words[0])
		if sub == nil {
			sub = exact(t.Anywhere, words[0])
		}
		if sub != nil && sub.Word != "" {
			words = t.keyword(n, sub, rule, cmp.Or(sub.Steps, steps), words[1:])
			continue
		}
		switch bare := exact(rule.Rules, ""); {
		case rule.Inline && exact(parent.Rules, words[0]) != nil:
			return words
		case bare != nil:
			words = t.keyword(n, bare, rule, steps, words)
		case rule.Open && rule.Inline:
			words = words[1:]
		case rule.Open:
			return nil
		default:
			t.unclear(n, words[0], steps, words)
			return nil
		}
	}
	return nil
}

// keyword takes what follows one keyword, and returns the rest.
func (t *Tree) keyword(n *Node, rule, parent *Rule, steps fabric.Step, words []string) []string {
	if rule.Kind == Skip {
		return nil
	}
	if rule.Kind == Leaf && t.op == Add && len(words) > 0 && !rule.accepts(words[0]) {
		t.unclear(n, rule.Word, steps, words)
		return nil
	}
	if rule.Kind == Leaf || rule.Kind == Flag {
		return t.leaf(n, rule, words)
	}
	child := t.reach(n, rule.Word)
	switch {
	case child == nil:
	case rule.Kind == Branch || len(words) == 0:
		return t.within(child, rule, parent, steps, words)
	case rule.Kind == List:
		if sub := cmp.Or(exact(rule.Beside, words[0]), exact(t.Anywhere, words[0])); sub != nil {
			return t.keyword(child, sub, rule, steps, words[1:])
		}
		for _, key := range t.keys(child, rule, steps, words) {
			if entry := t.reach(child, key); entry != nil {
				t.within(entry, rule, parent, steps, words[1:])
			}
		}
	case rule.Kind == Set:
		return t.members(child, rule, parent, steps, words)
	case !rule.accepts(words[0]):
		t.unclear(child, words[0], steps, words)
	case t.op == Add || len(words) == 1:
		t.Spend(len(words[0]))
		t.push(child, words[0], t.line).Removed = t.op != Add
	}
	return nil
}

func (t *Tree) leaf(n *Node, rule *Rule, words []string) []string {
	value := ""
	if rule.Kind == Leaf && len(words) > 0 {
		value, words = words[0], words[1:]
	} else if rule.Kind == Leaf && t.op == Add {
		return nil // the head of a block, or a command that was cut short
	}
	switch child := t.reach(n, rule.Word); {
	case t.op == Add:
		child.value, child.line, child.doubt = value, t.line, 0
	case child != nil && len(words) == 0:
		t.finish(child)
	}
	return words
}

func (t *Tree) members(set *Node, rule, parent *Rule, steps fabric.Step, words []string) []string {
	for first := true; len(words) > 0 && t.Err == nil && (first || exact(parent.Rules, words[0]) == nil); first, words = false, words[1:] {
		for _, name := range t.keys(set, rule, steps, words) {
			if member := t.reach(set, name); member != nil {
				t.finish(member)
			}
		}
	}
	return words
}

// keys gives what the first of words stands for.
func (t *Tree) keys(n *Node, rule *Rule, steps fabric.Step, words []string) (keys []string) {
	if !t.Spend(len(words[0])) {
		return nil
	}
	if rule.Expand != nil {
		var err error
		if keys, err = rule.Expand(words[0]); err != nil {
			t.Fail(err)
			return nil
		}
	} else if rule.accepts(words[0]) {
		keys = words[:1]
	}
	if len(keys) == 0 {
		t.unclear(n, words[0], steps, words)
	}
	return keys
}

// reach gives the child that the command goes through. Only Add makes one.
func (t *Tree) reach(n *Node, name string) *Node {
	t.Spend(0)
	if t.op == Add {
		return t.Child(n, name, t.line)
	}
	return n.find(name)
}

// finish acts on the node at which the path ends.
func (t *Tree) finish(n *Node) {
	switch t.op {
	case Add:
	case Delete:
		n.Remove()
		t.Root.deleted = false
	case Deactivate, Activate:
		n.inactive = t.op == Deactivate
	}
}

// unclear keeps a node for what was not understood, so that it goes when its parent does.
// The statement is quoted no further than the first word of rest, which is the one at fault.
func (t *Tree) unclear(n *Node, name string, steps fabric.Step, rest []string) {
	if child := n.find(name); t.op != Add && child != nil {
		t.finish(child)
		return
	}
	if steps == 0 {
		return // not a QoS or interface statement, so never quoted
	}
	child := t.Child(n, name, t.line)
	child.value, child.line, child.doubt = "", t.line, steps
	if !t.reported {
		statement := cli.Line{Text: strings.Join(t.words[:len(t.words)-len(rest)+1], " ")}
		t.reported = t.Spend(len(statement.Text))
		t.sw.NotUnderstood(t.line, statement.Quote())
	}
}
