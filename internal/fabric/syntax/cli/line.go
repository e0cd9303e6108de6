package cli

import (
	"slices"
	"strings"
)

// unknownIndent marks a line whose indentation a prompt or a pager has spoilt.
const unknownIndent = -1

// maxArgs is the most values that one pattern can capture.
const maxArgs = 12

// A Line is one command. It and its slices are reused for the next line; its
// strings may be kept.
type Line struct {
	Number   int      // from 1, as an editor counts
	Text     string   // without prompt, indentation and comment
	Words    []string // without a leading negation
	No       bool     // the line began with no, undo or default
	Default  bool     // it began with default
	Prompted bool     // it was typed at a prompt
	Output   bool     // it was printed by a show command, and is no configuration
	Args     [maxArgs]Arg

	indent    int
	top       bool // typed at a prompt that is in no block
	separated bool // a bare "!" or "#" stands above it
	scanner   *Scanner
}

// An Arg is what one <…> of a pattern matched.
type Arg struct {
	Given bool
	Word  string
	N     int
	Set   Set
	Spans []Span
	Ports []InterfaceName
}

// Quote returns the line for a message. It stops before anything that might be
// a secret, in case two lines have run together.
func (l *Line) Quote() string {
	const longest = 160
	words := strings.Fields(l.Text[:min(len(l.Text), longest)])
	if i := slices.IndexFunc(words, announcesSecret); i >= 0 {
		words = append(words[:i], "...")
	}
	return strings.Join(words, " ")
}

func announcesSecret(word string) bool {
	word = strings.ToLower(word)
	return slices.ContainsFunc([]string{"passw", "secret", "key", "community", "cipher", "auth", "user", "snmp", "md5", "$"},
		func(sign string) bool { return strings.Contains(word, sign) })
}

// NextIs reports whether the next line begins with one of the keywords. It
// settles commands that both define and bind a name, where indentation is lost.
func (l *Line) NextIs(keywords ...string) bool {
	next := l.scanner.peek()
	return next != nil && slices.ContainsFunc(keywords, func(k string) bool { return strings.EqualFold(next.Words[0], k) })
}

// Spend counts n steps of work against the file's limit, and reports whether
// they may be done. Read does so itself for <ports> and the blocks they open; a
// dialect does it where one line acts on many ports in some other way.
func (l *Line) Spend(n int) bool { return l.scanner.budget.spend(n) }

// split cuts the text into words, up to a trailing comment. A quoted string is one word.
func (l *Line) split(text string) {
	l.Words = l.Words[:0]
	end := 0
	for i := 0; i < len(text) && len(l.Words) < maxWords; i = end {
		for i < len(text) && text[i] == ' ' {
			i++
		}
		if i == len(text) || text[i] == '!' || text[i] == '#' || strings.HasPrefix(text[i:], "//") {
			break
		}
		if text[i] == '"' {
			if n := strings.IndexByte(text[i+1:], '"'); n > 0 {
				l.Words, end = append(l.Words, text[i+1:i+1+n]), i+n+2
				continue
			}
		}
		for end = i; end < len(text) && text[end] != ' '; {
			end++
		}
		l.Words = append(l.Words, text[i:end])
	}
	l.Text = text[:end]
}

// negation reports whether a word negates the command after it.
func negation(word string) (no, toDefault bool) {
	toDefault = equalFold(word, "default")
	return toDefault || equalFold(word, "no") || equalFold(word, "undo"), toDefault
}

// Abbreviates reports whether word is keyword, or two or more of its first
// letters, in any case. The keyword is in lower case.
func Abbreviates(word, keyword string) bool {
	return len(word) >= min(2, len(keyword)) && hasPrefixFold(keyword, word)
}

func equalFold(word, keyword string) bool {
	return len(word) == len(keyword) && hasPrefixFold(keyword, word)
}

// hasPrefixFold is strings.HasPrefix, blind to the case of ASCII letters.
func hasPrefixFold(s, prefix string) bool {
	if len(prefix) > len(s) {
		return false
	}
	for i := range len(prefix) {
		if s[i] != prefix[i] && lower(s[i]) != lower(prefix[i]) {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= lower(c) && lower(c) <= 'z' }
