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
	rest string      // the text that is still to be read
	line fabric.Line // the line being read
	lost fabric.Line // the last command whose effect cannot be followed, or 0

	level      []string // the hierarchy level that "edit" has led to
	exitLevels []int    // the lengths of level that "exit" returns to
	path       []string // the hierarchy being shown, followed by the heads of the open blocks
	blocks     []int    // the length of path outside each open block

	words    []string    // the statement being read
	start    fabric.Line // the line of its first word
	hasList  bool        // it has a [ list ]
	removing bool        // "show | compare" marks the line with a minus

	noCommentEnd bool // the rest of the file has no "*/", so it need not be searched again
}

func (s *scanner) scan() {
	for s.rest != "" && s.tree.Err == nil {
		text, prompted := cli.StripTerminal(s.nextLine())
		text = strings.TrimLeft(text, " ")
		if prompted {
			s.restartAt(s.level)
			if cli.Refused(s.rest) {
				continue
			}
		}
		switch {
		case strings.HasPrefix(text, "[edit"), strings.HasPrefix(text, "{") && strings.Contains(text, "}[edit"):
			_, level, _ := strings.Cut(text, "[edit")
			s.level = strings.Fields(strings.TrimRight(level, "] "))
			s.restartAt(s.level)
		case hasAnyPrefix(text, "{master", "{backup", "{linecard"): // The CLI prints its role above each prompt.
		default:
			s.removing = strings.HasPrefix(text, "- ")
			if hasAnyPrefix(text, "- ", "+ ", "! ") { // These are the marks of "show | compare".
				text = text[1:]
			}
			s.split(text, prompted)
		}
	}
	if len(s.blocks) > 0 {
		s.sw.Warn(s.line, "the file ends inside a block, so it may have been cut short")
	}
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (s *scanner) nextLine() (line string) {
	line, s.rest, _ = strings.Cut(s.rest, "\n")
	s.line++
	return line
}

// restartAt drops the open blocks and the unfinished statement. The statements to come stand under path.
func (s *scanner) restartAt(path []string) {
	if len(path) > tree.MaxWords {
		s.tree.Fail(tree.ErrTooDeep)
	}
	s.path = slices.Clone(path)
	s.blocks, s.words = nil, nil
}

// split takes the words and the punctuation of one line.
func (s *scanner) split(text string, prompted bool) {
	earlierWords := len(s.words) // A statement may have begun on an earlier line.
	for text != "" && text[0] != '#' {
		switch c := text[0]; {
		case c == ' ' || c == ']':
			text = text[1:]
		case c == '[' && !isRangeInName(text):
			s.hasList = true
			text = text[1:]
		case c == '{' || c == '}' || c == ';':
			s.punctuate(c)
			earlierWords = 0
			text = text[1:]
		case strings.HasPrefix(text, "/*"):
			text = s.skipComment(text[2:])
		default:
			text = s.takeWord(text)
		}
	}
	wasCommand := len(s.words) > earlierWords && s.command(s.words[earlierWords:], prompted)
	// Other words that stand outside any block are a banner, or the output of another command.
	isStray := len(s.blocks) == 0 && !strings.HasPrefix(s.rest, "{\n")
	if wasCommand || isStray {
		s.words = s.words[:0]
	}
}

// takeWord adds the first word of text to the statement, and returns the rest.
func (s *scanner) takeWord(text string) string {
	if len(s.words) == 0 {
		s.start = s.line
		s.hasList = false
	}
	word, rest := s.cutWord(text)
	s.words = append(s.words, word)
	return rest
}

// isRangeInName tells the bracket of "[0-1]/0/1" from one that opens a list.
func isRangeInName(text string) bool {
	end := strings.IndexAny(text[1:], "[] ") + 1
	return end > 0 && strings.HasPrefix(text[end:], "]/")
}

// cutWord takes the first word off text. Brackets that open within the word are part of it.
func (s *scanner) cutWord(text string) (word, rest string) {
	if text[0] == '"' {
		return s.cutQuoted(text[1:])
	}
	inBrackets := false
	for i := range len(text) {
		switch c := text[i]; {
		case c == ' ' || c == ';' || c == '{' || c == '}' || c == ']' && !inBrackets:
			return text[:i], text[i:]
		case c == '[' || c == ']':
			inBrackets = c == '['
		}
	}
	return text, ""
}

// cutQuoted takes the text behind an opening quote. A word that runs over several lines is given as "".
func (s *scanner) cutQuoted(text string) (word, rest string) {
	if end := closingQuote(text); end >= 0 {
		return text[:end], text[end+1:]
	}
	// The word goes on over lines only if the next quote ends a statement. Otherwise this quote is a stray one.
	if end := closingQuote(s.rest); end >= 0 && (end+1 == len(s.rest) || hasAnyPrefix(s.rest[end+1:], ";", "\n")) {
		return "", s.skipTo(end + 1)
	}
	return text, ""
}

// closingQuote gives the index of the first quote that is not escaped, or -1.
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

// skipComment takes the text behind "/*", and gives what follows the comment on the line where it ends.
func (s *scanner) skipComment(text string) string {
	if _, rest, found := strings.Cut(text, "*/"); found {
		return rest
	}
	if !s.noCommentEnd {
		if end := strings.Index(s.rest, "*/"); end >= 0 {
			return s.skipTo(end + 2)
		}
	}
	s.noCommentEnd = true
	return ""
}

// skipTo passes over n bytes of the lines to come, and gives the rest of the line that it reaches.
func (s *scanner) skipTo(n int) string {
	s.line += fabric.Line(strings.Count(s.rest[:n], "\n"))
	s.rest = s.rest[n:]
	return s.nextLine()
}

// punctuate ends the statement at a brace or a semicolon, and opens or closes its block.
func (s *scanner) punctuate(sign byte) {
	words := s.words
	s.words = s.words[:0]
	if sign == ';' && len(s.blocks) == 0 && len(words) > 0 && s.command(words, false) {
		return
	}
	tag, words := cutTags(words)
	if len(words) > 0 {
		s.statement(tag, words)
	}
	switch last := len(s.blocks) - 1; {
	case sign == '{':
		s.blocks = append(s.blocks, len(s.path))
		s.path = append(s.path, words...)
		if len(s.path) > tree.MaxWords || len(s.blocks) > tree.MaxWords {
			s.tree.Fail(tree.ErrTooDeep)
		}
	case sign == '}' && last >= 0:
		s.path, s.blocks = s.path[:s.blocks[last]], s.blocks[:last]
	}
}
