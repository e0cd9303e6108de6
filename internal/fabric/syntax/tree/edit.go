package tree

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// An Op is what a command does to its path.
type Op uint8

// These are the operations. What is deactivated stays in the tree, but is not in force.
const (
	Add Op = iota
	Delete
	Deactivate
	Activate
)

// An edit is one command on its way down the tree. Its methods take the words that are left of the
// path, and those that return words return the ones that belong to a level further up.
type edit struct {
	*Tree
	op       Op
	path     []string
	line     fabric.Line
	reported bool // the command has been reported as not understood
}

// A level is a place in the schema.
type level struct {
	*Rule
	parent *Rule       // nil at the top
	steps  fabric.Step // what a statement that is not understood here could affect
}

// down returns the level of one of this level's keywords.
func (l level) down(rule *Rule) level {
	return level{Rule: rule, parent: l.Rule, steps: cmp.Or(rule.Steps, l.steps)}
}

// downKeepingSteps is down for a rule that stands in place of a value or a key. Its own Steps do not count.
func (l level) downKeepingSteps(rule *Rule) level {
	return level{Rule: rule, parent: l.Rule, steps: l.steps}
}

// Edit carries out one command, whose path is words.
func (t *Tree) Edit(op Op, words []string, line fabric.Line) {
	e := edit{Tree: t, op: op, path: words, line: line}
	e.within(t.Root, level{Rule: t.schema}, words)
}

// within takes the keywords under n.
func (e *edit) within(n *Node, at level, words []string) []string {
	if len(words) == 0 {
		e.finish(n)
	}
	for len(words) > 0 && e.Spend(len(words[0])) {
		if OneOf(words[0], at.Harmless...) {
			return nil
		}
		rule := cmp.Or(at.Find(words[0]), exact(e.Anywhere, words[0]))
		if rule != nil && rule.Word != "" {
			words = e.keyword(n, at.down(rule), words[1:])
			continue
		}
		switch bareValue := exact(at.Rules, ""); {
		case at.Inline && exact(at.parent.Rules, words[0]) != nil:
			return words
		case bareValue != nil:
			words = e.keyword(n, at.downKeepingSteps(bareValue), words)
		case at.Open && at.Inline:
			words = words[1:]
		case at.Open:
			return nil
		default:
			e.unclear(n, words[0], at.steps, words)
			return nil
		}
	}
	return nil
}

// keyword takes what follows one keyword under n.
func (e *edit) keyword(n *Node, at level, words []string) []string {
	switch at.Kind {
	case Skip:
		return nil
	case Leaf:
		return e.leaf(n, at, words)
	case Flag:
		return e.assign(n, at.Word, "", words)
	}
	switch child := e.reach(n, at.Word); {
	case child == nil:
	case at.Kind == Branch || len(words) == 0:
		return e.within(child, at, words)
	case at.Kind == List:
		return e.entries(child, at, words)
	case at.Kind == Set:
		return e.members(child, at, words)
	default:
		e.log(child, at, words)
	}
	return nil
}

// leaf takes the value of a Leaf under n.
func (e *edit) leaf(n *Node, at level, words []string) []string {
	switch {
	case len(words) > 0 && (e.op != Add || at.accepts(words[0])):
		return e.assign(n, at.Word, words[0], words[1:])
	case len(words) > 0:
		e.unclear(n, at.Word, at.steps, words)
	case e.op != Add: // to Add no value is the head of a block, or a command that was cut short
		e.assign(n, at.Word, "", nil)
	}
	return nil
}

// assign acts on a Leaf or a Flag under n. Only Add uses the value.
func (e *edit) assign(n *Node, name, value string, rest []string) []string {
	switch child := e.reach(n, name); {
	case e.op == Add:
		child.set(value, e.line, 0)
	case child != nil && len(rest) == 0:
		e.finish(child)
	}
	return rest
}

// entries takes a key of a List, which may be a range, and what follows the key.
func (e *edit) entries(list *Node, at level, words []string) []string {
	if rule := cmp.Or(exact(at.Beside, words[0]), exact(e.Anywhere, words[0])); rule != nil {
		return e.keyword(list, at.downKeepingSteps(rule), words[1:])
	}
	if at.Only != nil && !at.Only(words[0]) {
		return nil
	}
	for _, key := range e.keys(list, at, words) {
		if entry := e.reach(list, key); entry != nil {
			e.within(entry, at, words[1:])
		}
	}
	return nil
}

// members takes one or more values of a Set, up to the next keyword of its parent.
func (e *edit) members(set *Node, at level, words []string) []string {
	for e.Err == nil {
		for _, name := range e.keys(set, at, words) {
			if member := e.reach(set, name); member != nil {
				e.finish(member)
			}
		}
		words = words[1:]
		if len(words) == 0 || exact(at.parent.Rules, words[0]) != nil {
			break
		}
	}
	return words
}

// log appends a range to a Log, marked as removed unless the command adds it.
func (e *edit) log(log *Node, at level, words []string) {
	if !at.accepts(words[0]) {
		e.unclear(log, words[0], at.steps, words)
	} else if e.op == Add || len(words) == 1 {
		e.Spend(len(words[0]))
		e.push(log, words[0], e.line).Removed = e.op != Add
	}
}

// keys gives the keys or members under n that the first of words stands for.
func (e *edit) keys(n *Node, at level, words []string) (keys []string) {
	var err error
	switch {
	case !e.Spend(len(words[0])):
		return nil
	case at.Expand != nil:
		keys, err = at.Expand(words[0])
	case at.accepts(words[0]):
		keys = words[:1]
	}
	if err != nil {
		e.Fail(err)
		return nil
	}
	if len(keys) == 0 {
		e.unclear(n, words[0], at.steps, words)
	}
	return keys
}

// reach gives the child that the command goes through, or nil. Only Add makes one.
func (e *edit) reach(n *Node, name string) *Node {
	e.Spend(0)
	if e.op == Add {
		return e.Child(n, name, e.line)
	}
	return n.find(name)
}

// finish acts on the node at which the path ends.
func (e *edit) finish(n *Node) {
	switch e.op {
	case Delete:
		n.Remove()
		e.Root.deleted = false // deleting everything leaves an empty tree
	case Deactivate, Activate:
		n.inactive = e.op == Deactivate
	}
}

// unclear keeps a node for what was not understood, so that the doubt goes when its parent does.
// The statement is quoted no further than the first word of rest, which is the one at fault.
func (e *edit) unclear(n *Node, name string, steps fabric.Step, rest []string) {
	if child := n.find(name); e.op != Add && child != nil {
		e.finish(child)
		return
	}
	if steps == 0 {
		return // it is no QoS or interface statement, and so is never quoted
	}
	e.Child(n, name, e.line).set("", e.line, steps)
	if !e.reported {
		statement := cli.Line{Text: strings.Join(e.path[:len(e.path)-len(rest)+1], " ")}
		e.reported = e.Spend(len(statement.Text))
		e.sw.NotUnderstood(e.line, statement.Quote())
	}
}
