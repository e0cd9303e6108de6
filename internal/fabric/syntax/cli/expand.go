package cli

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
)

// An expander turns the interface lists of one file into single interfaces.
type expander struct {
	kinds  Kinds
	budget *budget
	seen   map[string]bool // the names so far, whose number is limited
}

func newExpander(kinds Kinds, b *budget) *expander {
	return &expander{kinds: kinds, budget: b, seen: map[string]bool{}}
}

// read returns the interfaces that words begin with, and how many words they took, which is 0 for a malformed list.
// It knows "1/1-16", "1/1-1/16", "0/0,37-42", "te 0/1 - 5 , te 0/7" and "100ge 1/0/1 to 100ge 1/0/8".
func (e *expander) read(words []string) (names []InterfaceName, taken int) {
	c := cursor{words: words}
	var kind *Kind
	var previous position
	for required := true; ; required = c.take(",") {
		start := c
		named, first, ok := e.takeName(&c)
		inheritsKind := required && kind != nil // only an item after a comma may leave its kind out
		if !ok || named == nil && !inheritsKind {
			return names, start.endList(required)
		}
		kind = cmp.Or(named, kind)
		if named == nil && first.depth == 1 {
			first = first.under(previous)
		}
		last, ok := e.takeRangeEnd(&c, kind, first)
		if ok {
			names, ok = e.appendRange(names, kind, first, last)
		}
		if !ok {
			return nil, 0
		}
		previous = last.under(first)
	}
}

// takeName takes a position, and the kind before it. The kind is nil if there is none.
func (e *expander) takeName(c *cursor) (kind *Kind, p position, ok bool) {
	kind, rest := e.kinds.cut(c.word())
	c.advance(rest)
	p, rest, ok = cutPosition(c.word())
	c.advance(rest)
	return kind, p, ok
}

// takeRangeEnd takes a dash and the name after it. Without a dash, the range ends at first.
func (e *expander) takeRangeEnd(c *cursor, kind *Kind, first position) (last position, ok bool) {
	if !c.takeDash() {
		return first, true
	}
	named, last, ok := e.takeName(c)
	return last, ok && (named == nil || named == kind)
}

// appendRange appends every interface from first to last. It fails if they make no range, or pass a limit.
func (e *expander) appendRange(names []InterfaceName, kind *Kind, first, last position) ([]InterfaceName, bool) {
	if first.depth == 1 && last.depth == 2 && last.signs[1] == '/' {
		first = position{[maxDepth]int{first.numbers[0], last.numbers[1]}, last.signs, 2} // "1-4/1" starts at 1/1
	}
	last = last.under(first)
	if first.signs != last.signs || slices.Compare(first.numbers[:], last.numbers[:]) > 0 {
		return nil, false
	}
	for p := first; ; p = p.next(first, last) {
		if len(names) == fabric.MaxPorts {
			e.budget.refuse("an interface range has more than %d ports", fabric.MaxPorts)
		}
		if !e.budget.spend(1) {
			return nil, false
		}
		name := kind.at(p)
		names = append(names, name)
		e.seen[name.Name] = true
		if len(e.seen) > fabric.MaxPorts {
			e.budget.refuse("the file names more than %d interfaces", fabric.MaxPorts)
		}
		if p == last {
			return names, true
		}
	}
}
