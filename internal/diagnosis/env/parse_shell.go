package env

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// shellWord matches one word of a script: escapes, quotes, a command substitution that is not nested, and plain text.
const shellWord = `(?:\\(?s:.)|'[^']*'|"(?:\\(?s:.)|[^"\\])*"|` + "`[^`]*`" +
	`|\$\([^()]*\)|[^\s'"\\;&|()<>` + "`" + `])+`

// A shellScanner cuts a script into its outermost commands. Only a command that is one assignment and nothing else
// can be replaced or removed without changing what the rest of the script does.
type shellScanner struct {
	rest       string
	token      *regexp.Regexp
	assignment *regexp.Regexp // Its groups are the name and the comment.
}

// parseShell reads a script that a shell sources.
func parseShell(content string, keys []string) (all []statement, _ error) {
	scanner := shellScanner{
		rest:  content,
		token: regexp.MustCompile(`\A(?:[ \t\r\f]+|\\\n|\n|#.*|&&|\|\||<<[<-]?|[;&|()<>]|` + shellWord + `)`),
		assignment: regexp.MustCompile(`\A[ \t]*(?:(?i:export|declare -x|typeset -x)[ \t]+)?(\w+)[ \t]*=[ \t]*` +
			`(?:` + shellWord + `)??[ \t]*?;?(?:([ \t]+#.*)|[ \t]*)\z`),
	}
	for line := 1; scanner.rest != ""; {
		text, words, complete := scanner.command()
		if !complete {
			return nil, fmt.Errorf("the quote, block or continued command on line %d never ends", line)
		}
		s := statement{text: text}
		if match := scanner.assignment.FindStringSubmatch(bare(text)); match != nil {
			s.key, s.comment = keyNamed(match[1], keys), match[2]
		} else if key := assignedKey(words, keys); key != "" {
			return nil, fmt.Errorf("the command on line %d sets %s and does more; "+
				"give the variable a line of its own, outside any block", line, key)
		}
		all = append(all, s)
		line += strings.Count(text, "\n")
	}
	return all, nil
}

// assignedKey returns the first of the keys that one of the words assigns, or "".
func assignedKey(words, keys []string) string {
	for _, word := range words {
		if name, _, assigns := strings.Cut(word, "="); assigns && slices.Contains(keys, name) {
			return name
		}
	}
	return ""
}

// command takes the next outermost command, with all that is nested in it, up to the end of its last line.
func (s *shellScanner) command() (text string, words []string, complete bool) {
	start := s.rest
	var c shellCommand
	for s.rest != "" {
		token := s.token.FindString(s.rest)
		s.rest = s.rest[len(token):]
		endsInBackslash := s.rest == "" && !strings.HasPrefix(token, "#") && isContinued(token)
		if token == "" || endsInBackslash {
			return "", nil, false
		}
		if token == "\n" {
			c.hereDocuments = s.skipHereDocuments(c.hereDocuments)
			if c.isComplete() {
				break
			}
		}
		c.add(token)
	}
	return start[:len(start)-len(s.rest)], c.words, c.isComplete()
}

// A shellCommand is an outermost command, as far as it has been read.
type shellCommand struct {
	words         []string
	previous      string // It is the last of the words, or "" at the start.
	open          openBlocks
	hereDocuments []string // These delimiters have not been seen yet.
}

// add takes the next token, unless it means nothing to the shell.
func (c *shellCommand) add(token string) {
	isBlankOrComment := token == "\\\n" || token[0] == '#' || strings.Trim(token, " \t\r\f") == ""
	if isBlankOrComment || token == "\n" && needsMore(c.previous) {
		return
	}
	if (c.previous == "<<" || c.previous == "<<-") && !c.open.inArithmetic() {
		c.hereDocuments = append(c.hereDocuments, strings.Trim(token, `'"\`))
	}
	c.open.follow(strings.TrimPrefix(token, byteOrderMark), c.previous)
	c.words = append(c.words, token)
	c.previous = token
}

// isComplete reports whether the command would end if its line did.
func (c *shellCommand) isComplete() bool {
	return len(c.open) == 0 && len(c.hereDocuments) == 0 && !needsMore(c.previous)
}

// needsMore reports whether a command goes on in the next line if its line ends in token.
func needsMore(token string) bool { return token == "&&" || token == "||" || token == "|" }

// skipHereDocuments passes over the lines up to each delimiter in turn, and returns those that never came.
func (s *shellScanner) skipHereDocuments(delimiters []string) []string {
	for len(delimiters) > 0 && s.rest != "" {
		var line string
		line, s.rest, _ = strings.Cut(s.rest, "\n")
		if strings.Trim(line, "\t\r") == delimiters[0] {
			delimiters = delimiters[1:]
		}
	}
	return delimiters
}

// openBlocks holds the word that will close each open block, the innermost last.
type openBlocks []string

// follow opens or closes a block at token. A keyword counts only where a command can start.
func (b *openBlocks) follow(token, previous string) {
	beforeCommand := []string{
		"", "\n", ";", "&", "|", "&&", "||", "(", ")", "{", "}", "!",
		"if", "then", "elif", "else", "while", "until", "do",
	}
	isBracket := token == "(" || token == ")" || token == "{"
	if !isBracket && !slices.Contains(beforeCommand, previous) {
		return
	}
	if last := len(*b) - 1; last >= 0 && token == (*b)[last] {
		*b = (*b)[:last]
	} else if closer := closerOf(token); closer != "" {
		*b = append(*b, closer)
	}
}

// closerOf returns the word that closes the block which token opens, or "" if it opens none.
func closerOf(token string) string {
	return map[string]string{
		"if": "fi", "case": "esac", "{": "}", "(": ")",
		"for": "done", "select": "done", "while": "done", "until": "done",
	}[token]
}

// inArithmetic reports whether the innermost blocks are those of $(( )), where << is a shift.
func (b *openBlocks) inArithmetic() bool {
	return len(*b) >= 2 && slices.Equal((*b)[len(*b)-2:], []string{")", ")"})
}
