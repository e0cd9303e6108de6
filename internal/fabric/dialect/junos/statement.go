package junos

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// cutTags takes tags such as "inactive:" off a statement, and gives the last one that has an effect, or "".
func cutTags(words []string) (tag string, rest []string) {
	for len(words) > 0 && tree.OneOf(words[0], "inactive:", "active:", "protect:", "replace:", "delete:") {
		if words[0] != "protect:" {
			tag = words[0]
		}
		words = words[1:]
	}
	return tag, words
}

// statement carries out a statement of the form with braces.
func (s *scanner) statement(tag string, words []string) {
	// A tag is about the whole statement, which its keyword and key name.
	head := words[:min(len(words), 2)]
	if s.hasList && len(words) > 2 && words[0] != "loss-priority" {
		head = words[:1]
	}
	switch {
	case s.removing:
		s.edit(tree.Delete, s.path, words)
	case tag == "delete:":
		s.edit(tree.Delete, s.path, head)
	case tag == "replace:":
		s.edit(tree.Delete, s.path, head)
		s.edit(tree.Add, s.path, words)
	case tag == "inactive:":
		s.edit(tree.Add, s.path, words)
		s.edit(tree.Deactivate, s.path, head)
	case tag == "active:":
		s.edit(tree.Add, s.path, words)
		s.edit(tree.Activate, s.path, head)
	default:
		s.edit(tree.Add, s.path, words)
	}
}

// edit applies op to the words under path. It gives a fragment the hierarchy that it was cut from.
func (s *scanner) edit(op tree.Op, path, words []string) {
	full := slices.Concat(path, words)
	if top := wordAt(full, 0); strings.Contains(top, "/") || isAggregate(top) {
		full = slices.Insert(full, 0, "interfaces")
	}
	full = splitUnit(full)
	if isUnderCoS(full) {
		full = slices.Insert(full, 0, "class-of-service")
	}
	s.tree.Edit(op, full, s.start)
}

// wordAt gives "" for a word past the end of the path.
func wordAt(path []string, i int) string {
	if i < len(path) {
		return path[i]
	}
	return ""
}

// splitUnit writes "interfaces ae1.0" as "interfaces ae1 unit 0".
func splitUnit(path []string) []string {
	const deepest = 3 // The keyword stands this deep in "groups NAME class-of-service interfaces".
	key := slices.Index(path[:min(len(path), deepest+1)], "interfaces") + 1
	name, unit, dotted := strings.Cut(wordAt(path, key), ".")
	if key == 0 || !dotted || strings.HasPrefix(name, "<") {
		return path
	}
	return slices.Replace(path, key, key+1, name, "unit", unit)
}

// isUnderCoS reports whether a path makes sense only with "class-of-service" before it.
func isUnderCoS(path []string) bool {
	if wordAt(path, 0) == "interfaces" {
		ofInterface, ofUnit := wordAt(path, 2), wordAt(path, 4)
		return ofUnit == "classifiers" || tree.OneOf(ofInterface,
			"scheduler-map", "congestion-notification-profile", "classifiers", "forwarding-class-set")
	}
	return tree.OneOf(wordAt(path, 0),
		"classifiers", "code-point-aliases", "forwarding-classes", "forwarding-class-sets",
		"congestion-notification-profile", "scheduler-maps", "schedulers", "drop-profiles",
		"traffic-control-profiles", "rewrite-rules", "shared-buffer")
}
