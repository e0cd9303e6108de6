package junos

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// command carries out a line of the configuration mode, and reports whether it was one.
func (s *scanner) command(words []string, prompted bool) bool {
	verb, args := strings.ToLower(words[0]), words[1:]
	if pipe := slices.Index(args, "|"); pipe >= 0 {
		args = args[:pipe]
	}
	if op, ok := operation(verb); ok {
		s.start = s.line
		// "show | display set" gives whole paths at every level, and "display set relative" does not.
		path := s.path
		if !prompted && len(args) > 0 && (len(path) > 0 && args[0] == path[0] || len(s.blocks) > 0) {
			path = nil
		}
		s.edit(op, path, args)
		return true
	}
	if len(s.blocks) > 0 {
		return false
	}
	switch verb {
	case "show", "sh", "sho":
		if len(args) > 0 && cli.Abbreviates(args[0], "configuration") {
			s.show(spelt(args[1:]))
		} else if prompted {
			s.show(slices.Concat(s.level, spelt(args)))
		}
		return true
	case "edit":
		s.levels, s.level = append(s.levels, len(s.level)), append(s.level, spelt(args)...)
	case "top":
		if len(args) > 0 && !strings.EqualFold(args[0], "top") {
			level := s.level
			s.level = nil
			s.show(nil)
			if s.command(args, prompted); args[0] == "edit" || args[0] == "show" {
				return true
			}
			s.level = level
		} else {
			s.level, s.levels = nil, nil
		}
	case "up":
		s.up(args)
	case "exit", "quit":
		if last := len(s.levels) - 1; last >= 0 {
			s.level, s.levels = s.level[:min(s.levels[last], len(s.level))], s.levels[:last]
		} else {
			s.level = nil
		}
	case "wildcard":
		s.wildcard(args)
	case "rename", "copy", "replace":
		if len(args) > 2 && (len(s.level) > 0 || args[0] == "pattern" || schema.Find(args[0]) != nil) {
			s.lose(verb)
		}
	case "rollback":
		if prompted {
			s.lose(verb)
		}
	default:
		return false
	}
	s.show(s.level)
	return true
}

func operation(verb string) (tree.Op, bool) {
	switch {
	case verb == "set":
		return tree.Add, true
	case len(verb) >= 3 && cli.Abbreviates(verb, "delete"):
		return tree.Delete, true
	case len(verb) >= 3 && cli.Abbreviates(verb, "deactivate"):
		return tree.Deactivate, true
	}
	return tree.Activate, len(verb) >= 3 && cli.Abbreviates(verb, "activate")
}

// spelt writes out the hierarchy that a path begins with.
func spelt(path []string) []string {
	if len(path) > 0 {
		if rule := schema.Find(path[0]); rule != nil {
			path[0] = rule.Word
		}
	}
	return path
}

// up leaves levels. A keyword and its key are one level, except where the key stands alone in braces.
func (s *scanner) up(args []string) {
	count := 1
	if len(args) > 0 {
		count, _ = cli.Number(args[0])
	}
	for ; count > 0 && len(s.level) > 0; count-- {
		n := len(s.level) - 1
		if n > 0 && (tree.OneOf(s.level[n-1], "unit", "family", "class", "forwarding-class", "loss-priority", "code-point", "interface-range") ||
			n > 1 && s.level[n-2] == "classifiers") {
			n--
		}
		s.level = s.level[:n]
	}
}

// lose gives up on the file, since all that it said so far may have changed.
func (s *scanner) lose(verb string) {
	s.lost = s.line
	s.sw.NotUnderstood(s.line, verb+" ...")
}

// wildcard follows "wildcard range set interfaces et-0/0/[0-31] mtu 9216".
func (s *scanner) wildcard(args []string) {
	if len(args) < 3 {
		return
	}
	op, ok := operation(args[1])
	if !ok || args[0] != "range" {
		if len(s.level) > 0 || schema.Find(args[1]) != nil {
			s.lose("wildcard")
		}
		return
	}
	args, s.start = args[2:], s.line
	ranged := slices.IndexFunc(args, func(word string) bool { return strings.Contains(word, "[") })
	if ranged < 0 {
		s.edit(op, s.level, args)
		return
	}
	names := expand(s.tree, args[ranged])
	if names == nil {
		s.lose("wildcard")
	}
	for _, args[ranged] = range names {
		if s.tree.Spend(len(args)) {
			s.edit(op, s.level, args)
		}
	}
}

// expand gives the names that "et-0/0/[0-3,8]:[0-1]" stands for, and nil if it is malformed.
func expand(t *tree.Tree, pattern string) []string {
	names := []string{""}
	for {
		before, rest, found := strings.Cut(pattern, "[")
		numbers, after, _ := strings.Cut(rest, "]")
		var longer []string
		for _, name := range names {
			if !found {
				longer = append(longer, name+before)
			}
			for _, span := range cli.Spans(numbers, cli.Span{Last: 1 << 40}) {
				if len(longer)+span.Last-span.First >= fabric.MaxPorts {
					t.Fail(fabric.ErrTooManyPorts)
				}
				for n := span.First; n <= span.Last && t.Spend(len(name)+len(before)); n++ {
					longer = append(longer, name+before+strconv.Itoa(n))
				}
			}
			if !t.Spend(len(name) + len(before) + len(numbers)) {
				return nil
			}
		}
		if names, pattern = longer, after; !found {
			return names
		}
	}
}
