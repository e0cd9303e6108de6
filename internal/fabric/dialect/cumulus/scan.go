package cumulus

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A scanner turns commands and YAML, in the order in which they come, into edits of the tree.
type scanner struct {
	tree  *tree.Tree
	sw    *fabric.Switch
	line  fabric.Line
	lost  fabric.Line // a command changed the configuration in a way that cannot be followed
	words []string

	document strings.Builder // the YAML in hand, without what the terminal added
	above    fabric.Line     // the line before its first
}

func (s *scanner) scan(rest string) error {
	edited := false
	for rest != "" && s.tree.Err == nil {
		var raw string
		raw, rest, _ = strings.Cut(rest, "\n")
		s.line++
		text, prompted := cli.StripTerminal(raw)
		if prompted && s.document.Len() > 0 && raw[0] == ' ' { // a banner's line may look like a prompt
			text, prompted = raw, false
		}
		command, isCommand := cutCommand(text)
		isCommand = isCommand && (prompted || s.document.Len() == 0 || text[0] != ' ') // or like a command
		fence := strings.HasPrefix(text, "```")                                        // as in a ticket or a chat
		if prompted || isCommand || fence {
			if err := s.readDocument(); err != nil {
				return err
			}
		}
		switch {
		case prompted && cli.Refused(rest):
		case isCommand:
			start := s.line
			rest = s.split(command, rest)
			s.command(start)
			edited = true
		case prompted, fence:
		case s.document.Len() > 0 || startsDocument(text):
			if s.document.Len() == 0 {
				s.above = s.line - 1
			}
			s.document.WriteString(text)
			s.document.WriteByte('\n')
			edited = true
		}
	}
	if !edited {
		s.line = 1
		return errNotNVUE
	}
	return s.readDocument()
}

func cutCommand(text string) (string, bool) {
	return strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(text, " "), "sudo "), "nv ")
}

// split cuts a command into words as a shell does, and returns the text after it.
func (s *scanner) split(text, rest string) string {
	s.words = s.words[:0]
	for text = strings.TrimSpace(text); text != "" && text[0] != '#'; text = strings.TrimLeft(text, " ") {
		var word string
		switch quote := text[:1]; {
		case text == `\`:
			text, rest, _ = strings.Cut(rest, "\n")
			text = strings.TrimSpace(text)
			s.line++
			continue
		case quote == `"` || quote == `'`:
			var closed bool
			if word, text, closed = strings.Cut(text[1:], quote); !closed {
				rest = s.skipQuoted(rest, quote)
			}
		default:
			word, text, _ = strings.Cut(text, " ")
		}
		if word == "&&" || strings.HasSuffix(word, ";") {
			if word = strings.TrimRight(word, "&;"); word != "" {
				s.words = append(s.words, word)
			}
			s.command(s.line)
			var chained bool
			if text, chained = cutCommand(text); !chained {
				text = ""
			}
			s.words = s.words[:0]
			continue
		}
		s.words = append(s.words, word)
	}
	return rest
}

// skipQuoted passes over the further lines of a banner. One that does not end soon hides nothing.
func (s *scanner) skipQuoted(rest, quote string) string {
	const longest = 4096
	end := strings.Index(rest[:min(len(rest), longest)], quote)
	if end < 0 {
		return rest
	}
	tail, after, _ := strings.Cut(rest[end+1:], "\n")
	if strings.TrimSpace(tail) != "" { // the quote opens another command's word
		return rest
	}
	s.line += fabric.Line(strings.Count(rest[:end], "\n") + 1)
	return after
}

func (s *scanner) command(line fabric.Line) {
	if len(s.words) < 2 {
		return
	}
	switch verb, path := s.words[0], s.words[1:]; {
	case cli.Abbreviates(verb, "set"):
		s.tree.Edit(tree.Add, path, line)
	case cli.Abbreviates(verb, "unset"):
		s.unset(path, line)
	case cli.Abbreviates(verb, "config") && tree.OneOf(path[0], "replace", "patch", "detach") && s.tree.Root.First() != nil:
		s.lost = line
		s.sw.NotUnderstood(line, "nv config "+path[0])
	}
}

func (s *scanner) unset(path []string, line fabric.Line) {
	if len(path) >= 3 && path[0] == "qos" && path[1] == "roce" && (path[2] == "enable" || path[2] == "state") {
		s.tree.Edit(tree.Add, []string{"qos", "roce", path[2], "off"}, line) // the default
		return
	}
	s.tree.Edit(tree.Delete, path, line)
}
