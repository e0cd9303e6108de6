package cumulus

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// A block reads the layout in which NVUE prints its YAML, several times as fast
// as the library: one key to a line, and a list only at the top. It gives the
// library's own tree, and gives up on anything else.
type block struct {
	rest   string
	number int
	indent int    // of the line in hand; -1 at the end
	line   string // without its indentation
	nodes  []yaml.Node
	open   []*yaml.Node // the children of the mappings being read
}

// parseYAML reads one document.
func parseYAML(document string) (*yaml.Node, error) {
	if root := parseBlock(document); root != nil {
		return root, nil
	}
	root := new(yaml.Node)
	return root, yaml.Unmarshal([]byte(document), root)
}

func parseBlock(document string) *yaml.Node {
	for i := range len(document) {
		if c := document[i]; c > '~' || c < ' ' && c != '\n' {
			return nil
		}
	}
	b := block{rest: document}
	b.next()
	list := b.node(yaml.SequenceNode, "")
	for b.indent == 0 && strings.HasPrefix(b.line, "- ") {
		b.indent, b.line = len("- "), b.line[len("- "):]
		item := b.mapping(0)
		if item == nil {
			return nil
		}
		list.Content = append(list.Content, item)
	}
	if b.indent >= 0 || list.Content == nil {
		return nil
	}
	return list
}

func (b *block) next() {
	for b.indent = -1; b.indent < 0 && b.rest != ""; {
		var raw string
		raw, b.rest, _ = strings.Cut(b.rest, "\n")
		b.number++
		if b.line = strings.TrimLeft(raw, " "); b.line != "" {
			b.indent = len(raw) - len(b.line)
		}
	}
}

func (b *block) node(kind yaml.Kind, value string) *yaml.Node {
	const batch = 64
	if len(b.nodes) == 0 {
		b.nodes = make([]yaml.Node, batch)
	}
	n := &b.nodes[0]
	b.nodes, n.Kind, n.Value, n.Line = b.nodes[1:], kind, value, b.number
	return n
}

// mapping reads the keys that stand under the one in hand.
func (b *block) mapping(depth int) *yaml.Node {
	const deepest, longestKey = 32, 256
	m, indent, start := b.node(yaml.MappingNode, ""), b.indent, len(b.open)
	for b.indent == indent {
		name, text, inline := strings.Cut(b.line, ": ")
		name, opens := strings.CutSuffix(name, ":")
		key := b.scalar(name)
		if key == nil || inline == opens || len(name) > longestKey || depth > deepest {
			return nil
		}
		var value *yaml.Node
		if text == "{}" {
			value = b.node(yaml.MappingNode, "")
		} else if inline {
			value = b.scalar(text)
		}
		if b.next(); opens && b.indent > indent {
			value = b.mapping(depth + 1)
		}
		if value == nil || b.indent > indent {
			return nil
		}
		b.open = append(b.open, key, value)
	}
	m.Content, b.open = append(m.Content, b.open[start:]...), b.open[:start]
	return m
}

// scalar takes text in single quotes, or bare text that begins with a letter or a digit.
func (b *block) scalar(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	first, last := text[0], text[len(text)-1]
	if first == '\'' && len(text) > 1 && strings.IndexByte(text[1:], '\'') == len(text)-2 {
		n := b.node(yaml.ScalarNode, text[1:len(text)-1])
		n.Style = yaml.SingleQuotedStyle
		return n
	}
	isLetter := 'a' <= first|0x20 && first|0x20 <= 'z'
	if !isLetter && !isDigit(first) || last == ' ' || last == ':' || strings.Contains(text, ": ") || strings.Contains(text, " #") {
		return nil
	}
	return b.node(yaml.ScalarNode, text)
}
