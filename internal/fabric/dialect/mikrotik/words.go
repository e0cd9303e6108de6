package mikrotik

import (
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// This file cuts text into the words of commands.

// A word runs to the next blank that is outside quotes and brackets.
type word struct {
	text string
	line fabric.Line
}

// continued ends a line that goes on, even in the middle of a word, after the next line's indentation.
const continued = "\\\n"

// withoutControls returns what a terminal showed for text. Only lines with control characters are replayed,
// since a comment such as "a>b" would pass for another vendor's prompt.
func withoutControls(text string) string {
	const controls = "\x1b\r\b\u00a0"
	hasControls := func(s string) bool {
		for _, c := range controls {
			if strings.ContainsRune(s, c) {
				return true
			}
		}
		return false
	}
	if !hasControls(text) {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if hasControls(line) {
			lines[i], _ = cli.StripTerminal(line)
		}
	}
	return strings.Join(lines, "\n")
}

// skipBlanks passes over what separates two words of one command.
func skipBlanks(s string) string {
	for {
		rest, goesOn := strings.CutPrefix(strings.TrimLeft(s, " \t"), continued)
		if !goesOn {
			return rest
		}
		s = strings.TrimPrefix(rest, `\...`) // A terminal prompts so for the rest of a command.
	}
}

// wordLength returns the length of the word that s begins with. It reports false if s ends before a quote or a
// brace does. Other brackets end with their line.
func wordLength(s string) (length int, closed bool) {
	var brackets, braces int
	for i := 0; i < len(s); i++ {
		switch c := s[i]; c {
		case '\\':
			i += escapeLength(s[i:]) - 1
		case '"':
			i += quotedLength(s[i:]) - 1
		case '#':
			i += commentLength(s, i, braces)
		case '[', '(':
			brackets++
		case ']', ')':
			brackets--
		case '{':
			braces++
		case '}':
			braces--
		case ' ', '\t', ';', '\n':
			if braces <= 0 && (brackets <= 0 || c == '\n') {
				return i, true
			}
		}
		if i >= len(s) {
			return len(s), false
		}
	}
	return len(s), braces <= 0
}

// escapeLength returns the length of the escape, or the break of a continued line, that s begins with.
func escapeLength(s string) int {
	if strings.HasPrefix(s, continued) {
		return len(s) - len(skipBlanks(s))
	}
	return min(2, len(s))
}

// quotedLength returns the length of the string that s begins with, or more than that of s if it never ends.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(s) + 1
}

// commentLength returns how much follows the # at s[i] on its line, if that begins a comment within braces.
func commentLength(s string, i, braces int) int {
	if braces <= 0 || !strings.ContainsAny(s[i-1:i], " \t\n") {
		return 0
	}
	return max(strings.IndexByte(s[i:], '\n')-1, 0)
}

// joined takes the breaks of continued lines out of a word. A block keeps them, so that its lines can be counted.
func joined(text string) string {
	if !strings.Contains(text, continued) || strings.HasSuffix(text, "}") {
		return text
	}
	pieces := strings.Split(text, continued)
	for i := 1; i < len(pieces); i++ {
		pieces[i] = skipBlanks(continued + pieces[i])
	}
	return strings.Join(pieces, "")
}

// fields returns the words of an expression, such as what stands within brackets.
func fields(s string) (words []string) {
	for s = strings.TrimSpace(s); s != ""; s = strings.TrimSpace(s) {
		length, _ := wordLength(s)
		length = max(length, 1)
		words = append(words, s[:length])
		s = s[length:]
	}
	return words
}

// within returns what stands between two brackets, if text begins with the one and ends with the other.
func within(text, opening, closing string) (string, bool) {
	inner, opens := strings.CutPrefix(text, opening)
	inner, closes := strings.CutSuffix(inner, closing)
	return inner, opens && closes
}

// literal returns a value without its quotes and escapes. It reports false for one that a script would compute.
func literal(raw string) (string, bool) {
	if !strings.ContainsAny(raw, `"\$[({`) {
		return raw, true
	}
	var value strings.Builder
	quoted := false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(raw):
			escaped, length := unescape(raw[i+1:])
			value.WriteByte(escaped)
			i += length
		case c == '$' && !strings.HasPrefix(raw[i+1:], `"`), !quoted && strings.IndexByte("[({", c) >= 0:
			return "", false
		default:
			value.WriteByte(c)
		}
	}
	return value.String(), true
}

// unescape reads what follows a backslash: two hexadecimal digits, "_" for a space, or the character itself.
func unescape(s string) (c byte, length int) {
	digits := s[:min(2, len(s))]
	if code, err := strconv.ParseUint(digits, 16, 8); err == nil && len(digits) == 2 {
		return byte(code), 2
	}
	if s[0] == '_' {
		return ' ', 1
	}
	return s[0], 1
}
