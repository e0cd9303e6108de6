package policy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth bounds nesting. The deepest real key, ports.G.buffers.size.N, has 5 levels.
const maxDepth = 16

// A node is a TOML value that knows its line, which the library's decoder does not keep.
type node struct {
	name     string // empty for an item of a list
	line     int
	kind     unstable.Kind  // Table for every form of table
	text     string         // of a scalar
	raw      unstable.Range // where a scalar is in the file
	parent   *node
	depth    int
	children []*node // in the file's order
	byName   map[string]*node
	origin   origin
	faulty   bool // it, or something in it, has been reported
}

// An origin is how a table came to be, which decides what may add to it.
type origin uint8

const (
	implied origin = iota // the a of [a.b]
	header
	dotted
	literal // a value, an inline table included
)

// String is the key as it is written inside its section: "roce.dscp".
func (n *node) String() string {
	if n.parent != nil && n.parent.kind == unstable.Array {
		return "an item of " + n.parent.String()
	}
	if n.depth <= 1 || n.depth == 3 && strings.EqualFold(n.parent.parent.name, "ports") {
		return clip(n.name)
	}
	return n.parent.String() + "." + clip(n.name)
}

// isForeign reports whether n is outside the tables of a policy. Its outermost key is then the one fault to report.
func (n *node) isForeign() bool {
	for n.depth > 1 {
		n = n.parent
	}
	return !slices.Contains(keysOf(""), strings.ToLower(n.name))
}

// clip keeps a user's text short enough to quote.
func clip(s string) string {
	const longest = 80
	if len(s) <= longest {
		return s
	}
	return strings.ToValidUTF8(s[:longest], "") + "..."
}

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

type treeBuilder struct {
	*parser
	newlines []int
}

func (b *treeBuilder) lineAt(offset int) int {
	before, _ := slices.BinarySearch(b.newlines, offset)
	return before + 1
}

// tree parses TOML. After a syntax error it goes on at the next line to find
// more of them, but the tree is not whole and its meaning is not judged.
func (p *parser) tree(source []byte) (root *node, whole bool) {
	b := treeBuilder{parser: p}
	for i, c := range source {
		if c == '\n' {
			b.newlines = append(b.newlines, i)
		}
	}
	root = &node{line: 1, kind: unstable.Table}
	section := root
	var toml unstable.Parser
	for toml.Reset(source); !p.full() && toml.NextExpression(); {
		if e := toml.Expression(); e.Kind != unstable.KeyValue {
			section = b.open(root, e)
		} else if section != nil {
			b.assign(section, e)
		}
	}
	if toml.Error() != nil {
		b.syntaxErrors(source, &toml)
		return root, false
	}
	return root, true
}

func (b *treeBuilder) syntaxErrors(source []byte, toml *unstable.Parser) {
	for start := 0; !b.full(); {
		fault, ok := errors.AsType[*unstable.ParserError](toml.Error())
		if !ok {
			return
		}
		offset := len(source)
		if len(fault.Highlight) > 0 {
			offset = cap(source) - cap(fault.Highlight)
		}
		line := b.lineAt(max(start, min(offset, len(source)-1)))
		from, to := 0, len(source)
		if line > 1 {
			from = b.newlines[line-2] + 1
		}
		if line <= len(b.newlines) {
			to = b.newlines[line-1] + 1
		}
		typed := strings.TrimSpace(string(source[from:to]))
		column := 1 + utf8.RuneCount(source[from:max(from, min(offset, to))])
		b.failAt(line, "not valid TOML at column %d: %s", column, syntaxCause(typed, fault.Message))
		// Within a value of several lines, what follows would only give echoes of this error.
		if !strings.Contains(typed, "=") || strings.ContainsAny(typed[len(typed)-1:], "[{,") {
			return
		}
		start = to
		for toml.Reset(source[start:]); toml.NextExpression(); {
			continue // only the next error matters
		}
	}
}

// syntaxCause names the usual slips, and else passes on the library's words. It gives nothing of the line itself:
// the file may be another one than was meant, and hold passwords.
func syntaxCause(line, message string) string {
	key, value, assigns := strings.Cut(line, "=")
	value, _, _ = strings.Cut(value, "#")
	value = strings.TrimSpace(value)
	switch lower := strings.ToLower(value); {
	case strings.ContainsRune(line, '\r'):
		message = "lines must end in LF or CRLF, not in CR alone"
	case strings.HasPrefix(line, "```"):
		message = "remove the Markdown fence"
	case strings.ContainsAny(value, "“”‘’"):
		message = `use straight quotes, "`
	case strings.ContainsRune(line, '\u00a0'):
		message = "it has a no-break space"
	case !assigns && strings.Contains(line, ": "):
		message = "write key = value"
	case strings.ContainsAny(key, "@*") && !strings.ContainsAny(key, `"'`):
		message = "this key needs quotes"
	case value != lower && (lower == "true" || lower == "false"):
		message = "write " + lower
	case value != "" && !strings.ContainsAny(value, `"'[{ ,`) && strings.Trim(value, "0123456789") != "":
		message = "text needs quotes"
	}
	return withoutCharacter(message)
}

// withoutCharacter takes the character of the file out of a message such as "expected digit but got U+0078 'x'".
func withoutCharacter(message string) string {
	return regexp.MustCompile(`(:| but got)? U\+[0-9A-F]+( '.')?`).ReplaceAllString(message, "")
}

// descend follows a dotted key from table, and returns its last node if the key may define it.
func (b *treeBuilder) descend(table *node, key unstable.Iterator, as origin) *node {
	for key.Next() {
		name, line := string(key.Node().Data), b.lineAt(int(key.Node().Raw.Offset))
		child := table.byName[name]
		switch {
		case table.depth >= maxDepth:
			b.tooDeep(table, line)
			return nil
		case child == nil:
			child = table.add(name, line)
		case child.origin == literal,
			key.IsLast() && (as == literal || child.origin != implied),
			as == literal && child.origin == header:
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
