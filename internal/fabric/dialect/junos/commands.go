package junos

import (
	"slices"

	"strings"

	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// command carries out a line of the configuration mode, and reports whether it was one.
func (s *scanner) command(words []string, prompted bool) bool {
	verb, args := strings.ToLower(words[0]), words[1:]
	if pipe := slices.Index(args, "|"); pipe >= 0 {
		args = args[:pipe]
	}
	switch op, isEdit := operation(verb); {
	case isEdit:
		s.start = s.line
		s.edit(op, s.basePath(args, prompted), args)
	case len(s.blocks) > 0:
		return false
	case tree.OneOf(verb, "show", "sh", "sho"):
		s.show(args, prompted)
	case verb == "top" && len(args) > 0 && !strings.EqualFold(args[0], "top"):
		s.runAtTop(args, prompted)
	default:
		return s.levelCommand(verb, args, prompted)
	}
	return true
}

// basePath gives the hierarchy that the arguments of "set" and its like stand under.
// "show | display set" prints whole paths at every level, whereas "display set relative" does not.
func (s *scanner) basePath(args []string, prompted bool) []string {
	if !prompted && len(args) > 0 && (len(s.blocks) > 0 || len(s.path) > 0 && args[0] == s.path[0]) {
		return nil
	}
	return s.path
}

// show notes which hierarchy the output of a "show" command stands under.
func (s *scanner) show(args []string, prompted bool) {
	if len(args) > 0 && cli.Abbreviates(args[0], "configuration") {
		s.restartAt(unabbreviate(args[1:]))
	} else if prompted {
		s.restartAt(slices.Concat(s.level, unabbreviate(args)))
	}
}

// runAtTop carries out the command behind "top". Only "edit" and "show" leave the scanner at another level.
func (s *scanner) runAtTop(words []string, prompted bool) {
	level := s.level
	s.level = nil
	s.restartAt(nil)
	s.command(words, prompted)
	if words[0] != "edit" && words[0] != "show" {
		s.level = level
		s.restartAt(level)
	}
}

// levelCommand carries out a command that moves between levels or acts on a whole one, and reports whether it was one.
func (s *scanner) levelCommand(verb string, args []string, prompted bool) bool {
	switch verb {
	case "edit":
		s.exitLevels = append(s.exitLevels, len(s.level))
		s.level = append(s.level, unabbreviate(args)...)
	case "top":
		s.level, s.exitLevels = nil, nil
	case "up":
		s.up(args)
	case "exit", "quit":
		s.exit()
	case "wildcard":
		s.wildcard(args)
	case "rename", "copy", "replace":
		if len(args) > 2 && (args[0] == "pattern" || s.mayMatter(args[0])) {
			s.giveUp(verb)
		}
	case "insert":
		if term := slices.Index(args, "term"); term >= 0 {
			s.start = s.line
			s.edit(tree.Add, s.level, append(args[:term:term], reordered))
		}
	case "rollback":
		if prompted {
			s.giveUp(verb)
		}
	default:
		return false
	}
	s.restartAt(s.level)
	return true
}

// mayMatter reports whether a path that starts with word, at the present level, may be one that is read.
func (s *scanner) mayMatter(word string) bool { return len(s.level) > 0 || schema.Find(word) != nil }

// exit returns to the level before the last "edit", or else to the top.
func (s *scanner) exit() {
	if last := len(s.exitLevels) - 1; last >= 0 {
		s.level = s.level[:min(s.exitLevels[last], len(s.level))]
		s.exitLevels = s.exitLevels[:last]
	} else {
		s.level = nil
	}
}

// operation gives the edit that a verb stands for, and reports whether it stands for one.
func operation(verb string) (tree.Op, bool) {
	const shortest = 3 // "de" would be ambiguous.
	switch {
	case len(verb) < shortest:
		return tree.Add, false
	case cli.Abbreviates(verb, "delete"):
		return tree.Delete, true
	case cli.Abbreviates(verb, "deactivate"):
		return tree.Deactivate, true
	case cli.Abbreviates(verb, "activate"):
		return tree.Activate, true
	}
	return tree.Add, verb == "set"
}

// unabbreviate writes out the hierarchy that a path begins with.
func unabbreviate(path []string) []string {
	if len(path) > 0 {
		if rule := schema.Find(path[0]); rule != nil {
			path[0] = rule.Word
		}
	}
	return path
}

// up leaves as many levels as its argument says, or one.
func (s *scanner) up(args []string) {
	count := 1
	if len(args) > 0 {
		count, _ = cli.Number(args[0])
	}
	for ; count > 0 && len(s.level) > 0; count-- {
		s.level = parentLevel(s.level)
	}
}

// parentLevel drops the last level. A keyword and its key are one level, except where the key stands alone in braces.
func parentLevel(level []string) []string {
	last := len(level) - 1
	followsKeyword := last > 0 && tree.OneOf(level[last-1],
		"unit", "family", "class", "forwarding-class", "loss-priority", "code-point", "interface-range")
	namesClassifier := last > 1 && level[last-2] == "classifiers"
	if followsKeyword || namesClassifier {
		return level[:last-1]
	}
	return level[:last]
}

// giveUp leaves every port undetermined, since a command may have changed all that the file has said so far.
func (s *scanner) giveUp(verb string) {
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
		if s.mayMatter(args[1]) {
			s.giveUp("wildcard")
		}
		return
	}
	args = args[2:]
	s.start = s.line
	ranged := slices.IndexFunc(args, func(word string) bool { return strings.Contains(word, "[") })
	if ranged < 0 {
		s.edit(op, s.level, args)
		return
	}
	names := expand(s.tree, args[ranged])
	if names == nil {
		s.giveUp("wildcard")
	}
	for _, name := range names {
		args[ranged] = name
		if s.tree.Spend(len(args)) {
			s.edit(op, s.level, args)
		}
	}
}
