package cumulus

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
	"github.com/roce-host/roce-host/internal/text"
)

// maxYAML is far above any switch's, and keeps the parser's tree within memory.
const maxYAML = 4 * text.MiB

// separator stands between two YAML documents.
const separator = "\n---\n"

var (
	// errBadYAML stands in for the parser's own message, which may quote a secret from the file.
	errBadYAML = errors.New(`this is not valid YAML; ` +
		`if it was copied from a terminal, save "nv config show -o commands" instead`)
	errBigYAML = errors.New("the YAML is larger than the limit of 4 MiB")
)

// startsDocument reports whether a line opens a whole configuration, as YAML or JSON, or a fragment of one.
func startsDocument(line string) bool {
	line = strings.TrimSpace(line)
	opensJSON := line == "[" || line == "{" || strings.HasPrefix(line, "[{") || strings.HasPrefix(line, `{"`)
	name, _, isKey := strings.Cut(strings.TrimPrefix(line, "- "), ":")
	isTopKey := isKey && tree.OneOf(name, "header", "set", "unset", "acl", "bridge", "interface", "nve", "qos",
		"system")
	return opensJSON || isTopKey
}

// collect keeps a line of YAML until the document ends.
func (s *scanner) collect(line string) {
	if s.document.Len() == 0 {
		s.lineOffset = s.line - 1
	}
	s.document.WriteString(line + "\n")
}

// readDocument turns the YAML that has been collected, if there is any, into edits of the tree.
func (s *scanner) readDocument() error {
	if s.document.Len() == 0 {
		return s.tree.Err
	}
	defer s.document.Reset()
	if s.document.Len() > maxYAML {
		return errBigYAML
	}
	last := s.line
	for document := range strings.SplitSeq(s.document.String(), separator) {
		root := new(yaml.Node)
		if err := yaml.Unmarshal([]byte(document), root); err != nil {
			line := fabric.Line(1)
			_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &line)
			s.line = s.lineOffset + line
			return errBadYAML
		}
		s.walk(root, tree.Add, nil, 0)
		if s.tree.Err != nil {
			return s.tree.Err
		}
		s.lineOffset += fabric.Line(strings.Count(document, "\n") + strings.Count(separator, "\n"))
	}
	s.line = last
	return nil
}

// walk makes a command of each path through n.
func (s *scanner) walk(n *yaml.Node, op tree.Op, path []string, depth int) {
	if depth > tree.MaxWords {
		s.tree.Fail(tree.ErrTooDeep)
	}
	if !s.tree.Spend(0) {
		return
	}
	switch {
	case n.Kind == yaml.AliasNode:
		s.walk(n.Alias, op, path, depth+1)
	case len(n.Content) == 0:
		if n.Kind == yaml.ScalarNode && n.ShortTag() != "!!null" {
			path = append(path, n.Value)
			s.line = s.lineOffset + fabric.Line(n.Line)
		}
		if op == tree.Add {
			s.set(path, s.line)
		} else if len(path) > 0 {
			s.unset(path, s.line)
		}
	case n.Kind == yaml.MappingNode:
		s.walkMapping(n.Content, op, path, depth+1)
	default:
		for _, item := range n.Content {
			s.walk(item, op, path, depth+1)
		}
	}
}

// walkMapping takes a mapping's content, in which keys and values alternate.
func (s *scanner) walkMapping(pairs []*yaml.Node, op tree.Op, path []string, depth int) {
	// Merged keys go first, so that the mapping's own keys win.
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i].Value == "<<" {
			s.walk(pairs[i+1], op, path, depth)
		}
	}
	for i := 0; i+1 < len(pairs) && s.tree.Spend(0); i += 2 {
		name, value := pairs[i].Value, pairs[i+1]
		s.line = s.lineOffset + fabric.Line(pairs[i].Line)
		switch top := len(path) == 0; {
		case name == "<<":
		case top && name == "set":
			s.walk(value, tree.Add, path, depth)
		case top && name == "unset":
			s.walk(value, tree.Delete, path, depth)
		case !top || schema.Find(name) != nil:
			if op == tree.Add && len(path) == 1 {
				s.tree.Edit(op, append(path, name), s.line) // This gives a port the line of its own key.
			}
			s.walk(value, op, append(path, name), depth)
		}
	}
}
