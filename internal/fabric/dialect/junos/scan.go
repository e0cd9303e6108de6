package junos

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A scanner turns braces and commands, in any mixture, into edits of the tree.
type scanner struct {
	tree *tree.Tree
	sw   *fabric.Switch
	rest string
	line fabric.Line
	lost fabric.Line // a command changed the configuration in a way that cannot be followed

	level  []string // where "edit" has led
	levels []int    // the lengths of level that "exit" returns to
	path   []string // what is being shown, then the heads of the open blocks
	blocks []int    // the length of path outside each open block

	words    []string // of the statement in hand
	start    fabric.Line
	listed   bool // it has a [ list ]
	removing bool // the line is one that "show | compare" marks with a minus
	unclosed bool // the rest of the file has no end of a comment
	full     []string
}

func (s *scanner) scan() {
	for s.rest != "" && s.tree.Err == nil {
		text, prompted := cli.StripTerminal(s.nextLine())
		text = strings.TrimLeft(text, " ")
		if prompted {
			s.show(s.level)
			if cli.Refused(s.rest) {
				continue
			}
		}
		switch {
		case strings.HasPrefix(text, "[edit"), strings.HasPrefix(text, "{") && strings.Contains(text, "}[edit"):
			_, level, _ := strings.Cut(text, "[edit")
			s.level = strings.Fields(strings.TrimRight(level, "] "))
			s.show(s.level)
		case strings.HasPrefix(text, "{master"), strings.HasPrefix(text, "{backup"), strings.HasPrefix(text, "{linecard"):
		default:
			if s.removing = strings.HasPrefix(text, "- "); s.removing || strings.HasPrefix(text, "+ ") || strings.HasPrefix(text, "! ") {
				text = text[1:]
			}
			s.split(text, prompted)
		}
	}
	if len(s.blocks) > 0 {
		s.sw.Warn(s.line, "the file ends inside a block, so it may have been cut short")
	}
}

func (s *scanner) nextLine() (line string) {
	line, s.rest, _ = strings.Cut(s.rest, "\n")
	s.line++
	return line
}

// show starts afresh, with statements that stand under path.
func (s *scanner) show(path []string) {
	if len(path) > tree.MaxWords {
		s.tree.Fail(tree.ErrTooDeep)
	}
	s.path, s.blocks, s.words = append(s.path[:0], path...), s.blocks[:0], s.words[:0]
}

// split takes the words and signs of one line.
func (s *scanner) split(text string, prompted bool) {
	carried := len(s.words)
	for text != "" {
		switch c := text[0]; {
		case c == ' ' || c == ']':
			text = text[1:]
		case c == '[' && !isRangeInName(text):
			text, s.listed = text[1:], true
		case c == '#':
			text = ""
		case c == '{' || c == '}' || c == ';':
			s.punctuate(c)
			text, carried = text[1:], 0
		case strings.HasPrefix(text, "/*"):
			text = s.skipComment(text[2:])
		default:
			if len(s.words) == 0 {
				s.start, s.listed = s.line, false
			}
			var word string
			word, text = s.cutWord(text)
			s.words = append(s.words, word)
		}
	}
	switch {
	case len(s.words) > carried && s.command(s.words[carried:], prompted):
		s.words = s.words[:0]
	case len(s.blocks) == 0 && !strings.HasPrefix(s.rest, "{\n"):
		s.words = s.words[:0] // a banner, or the output of another command
	}
}

func isRangeInName(text string) bool {
	end := strings.IndexAny(text[1:], "[] ") + 1
	return end > 0 && strings.HasPrefix(text[end:], "]/")
}

func (s *scanner) cutWord(text string) (word, rest string) {
	if text[0] == '"' {
		if end := closingQuote(text[1:]); end >= 0 {
			return text[1 : 1+end], text[2+end:]
		}
		// A quote goes on over lines only if the next one ends a statement; else it is a stray.
		if end := closingQuote(s.rest); end >= 0 && (end+1 == len(s.rest) || s.rest[end+1] == ';' || s.rest[end+1] == '\n') {
			return "", s.skipTo(end + 1)
		}
		return text[1:], ""
	}
	open := false
	for i := range len(text) {
		switch c := text[i]; {
		case c == ' ' || c == ';' || c == '{' || c == '}' || c == ']' && !open:
			return text[:i], text[i:]
		case c == '[' || c == ']':
			open = c == '['
		}
	}
	return text, ""
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

func (s *scanner) skipComment(text string) string {
	if _, rest, found := strings.Cut(text, "*/"); found {
		return rest
	}
	if !s.unclosed {
		if end := strings.Index(s.rest, "*/"); end >= 0 {
			return s.skipTo(end + 2)
		}
	}
	s.unclosed = true
	return ""
}

// skipTo passes over n bytes of the lines to come, and gives the rest of the line that it reaches.
func (s *scanner) skipTo(n int) string {
	s.line += fabric.Line(strings.Count(s.rest[:n], "\n"))
	s.rest = s.rest[n:]
	return s.nextLine()
}

func (s *scanner) punctuate(sign byte) {
	words := s.words
	s.words = s.words[:0]
	if sign == ';' && len(s.blocks) == 0 && len(words) > 0 && s.command(words, false) {
		return
	}
	tag := ""
	for len(words) > 0 && tree.OneOf(words[0], "inactive:", "active:", "protect:", "replace:", "delete:") {
		if words[0] != "protect:" {
			tag = words[0]
		}
		words = words[1:]
	}
	if len(words) > 0 {
		s.statement(tag, words)
	}
	switch sign {
	case '{':
		s.blocks, s.path = append(s.blocks, len(s.path)), append(s.path, words...)
		if len(s.path) > tree.MaxWords || len(s.blocks) > tree.MaxWords {
			s.tree.Fail(tree.ErrTooDeep)
		}
	case '}':
		if last := len(s.blocks) - 1; last >= 0 {
			s.path, s.blocks = s.path[:s.blocks[last]], s.blocks[:last]
		}
	}
}

func (s *scanner) statement(tag string, words []string) {
	if len(s.path) > 0 && isForeign(s.path[0]) {
		return
	}
	// A tag is about the whole statement, which its keyword and key name.
	head := words[:min(len(words), 2)]
	if s.listed && len(words) > 2 && words[0] != "loss-priority" {
		head = words[:1]
	}
	switch {
	case s.removing:
		s.edit(tree.Delete, s.path, words)
		return
	case tag == "delete:":
		s.edit(tree.Delete, s.path, head)
		return
	case tag == "replace:":
		s.edit(tree.Delete, s.path, head)
	}
	s.edit(tree.Add, s.path, words)
	switch tag {
	case "inactive:":
		s.edit(tree.Deactivate, s.path, head)
	case "active:":
		s.edit(tree.Activate, s.path, head)
	}
}

// isForeign names the large hierarchies that have no bearing, to pass over them quickly.
func isForeign(top string) bool {
	return top == "protocols" || top == "policy-options" || top == "routing-options"
}

// edit also gives a fragment the hierarchy that it was cut from.
func (s *scanner) edit(op tree.Op, path, words []string) {
	full := append(append(s.full[:0], path...), words...)
	word := func(i int) string {
		if i < len(full) {
			return full[i]
		}
		return ""
	}
	if strings.Contains(word(0), "/") || isAggregate(word(0)) {
		full = slices.Insert(full, 0, "interfaces")
	}
	for i := range min(len(full), 4) {
		if full[i] != "interfaces" {
			continue
		}
		if name, unit, dotted := strings.Cut(word(i+1), "."); dotted && !strings.HasPrefix(name, "<") {
			full = slices.Replace(full, i+1, i+2, name, "unit", unit)
		}
		break
	}
	switch word(0) {
	case "interfaces":
		if !tree.OneOf(word(2), "scheduler-map", "congestion-notification-profile", "classifiers", "forwarding-class-set") && word(4) != "classifiers" {
			break
		}
		fallthrough
	case "classifiers", "code-point-aliases", "forwarding-classes", "forwarding-class-sets", "congestion-notification-profile",
		"scheduler-maps", "schedulers", "drop-profiles", "traffic-control-profiles", "shared-buffer":
		full = slices.Insert(full, 0, "class-of-service")
	}
	s.full = full
	s.tree.Edit(op, full, s.start)
}
