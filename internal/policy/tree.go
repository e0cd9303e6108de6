package policy

import (
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth bounds nesting. The deepest real key, ports.G.buffers.size.N, has 5 levels.
const maxDepth = 16

// A treeBuilder turns the expressions of a TOML file into nodes.
type treeBuilder struct {
	*parser
	lineStarts []int // lineStarts has the offset of each line, and ends with the length of the file.
}

// lineAt returns the number of the line that holds the byte at offset.
func (b *treeBuilder) lineAt(offset int) int {
	line, _ := slices.BinarySearch(b.lineStarts[:len(b.lineStarts)-1], offset+1)
	return line
}

// tree parses TOML. After a syntax error it goes on at the next line to find
// more of them, but the tree is not whole and its meaning is not judged.
func (p *parser) tree(source []byte) (root *node, whole bool) {
	b := treeBuilder{parser: p, lineStarts: []int{0}}
	for i, c := range source {
		if c == '\n' {
			b.lineStarts = append(b.lineStarts, i+1)
		}
	}
	b.lineStarts = append(b.lineStarts, len(source))
	root = &node{line: 1, kind: unstable.Table}
	section := root
	var toml unstable.Parser
	toml.Reset(source)
	for !p.atErrorLimit() && toml.NextExpression() {
		if e := toml.Expression(); e.Kind != unstable.KeyValue {
			section = b.open(root, e)
		} else if section != nil {
			b.assign(section, e)
		}
	}
	whole = toml.Error() == nil
	b.syntaxErrors(source, &toml)
	return root, whole
}

// descend follows a dotted key from table, and returns its last node if the key may define it.
func (b *treeBuilder) descend(table *node, key unstable.Iterator, as origin) *node {
	for key.Next() {
		name := string(key.Node().Data)
		line := b.lineAt(int(key.Node().Raw.Offset))
		child := table.byName[name]
		switch {
		case table.depth >= maxDepth:
			b.tooDeep(table, line)
			return nil
		case child == nil:
			child = table.add(name, line)
		case child.conflictsWith(as, key.IsLast()):
			if !child.isForeign() {
				b.failAt(line, "%s is already set on line %d", child, child.line)
			}
			return nil
		}
		if key.IsLast() {
			child.origin, child.line = as, line
		} else if as == literal {
			child.origin = dotted
		}
		table = child
	}
	return table
}

func (b *treeBuilder) tooDeep(n *node, line int) {
	if !n.faulty {
		n.faulty = true
		b.failAt(line, "nested deeper than the limit of %d levels", maxDepth)
	}
}

// open returns the table that a header starts, or nil if the header is faulty.
func (b *treeBuilder) open(root *node, e *unstable.Node) *node {
	table := b.descend(root, e.Key(), header)
	if table != nil && e.Kind == unstable.ArrayTable && !table.isForeign() {
		b.fail(table, "write [%s] with single brackets", table)
	}
	return table
}

func (b *treeBuilder) assign(table *node, e *unstable.Node) {
	if n := b.descend(table, e.Key(), literal); n != nil {
		b.fill(n, e.Value())
	}
}

func (b *treeBuilder) fill(n *node, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		for entries := value.Children(); entries.Next(); {
			b.assign(n, entries.Node())
		}
	case unstable.Array:
		n.kind = unstable.Array
		if n.depth >= maxDepth {
			b.tooDeep(n, n.line)
			return
		}
		for items := value.Children(); items.Next(); {
			line := max(n.line, b.lineAt(int(items.Node().Raw.Offset)))
			b.fill(n.add("", line), items.Node())
		}
	default:
		n.kind, n.text, n.raw = value.Kind, string(value.Data), value.Raw
	}
}
