package policy

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// syntaxErrors reports the error at which toml has stopped, if any, and those on the lines after it.
func (b *treeBuilder) syntaxErrors(source []byte, toml *unstable.Parser) {
	for start := 0; !b.atErrorLimit(); {
		fault, ok := errors.AsType[*unstable.ParserError](toml.Error())
		if !ok {
			return
		}
		offset := len(source)
		if len(fault.Highlight) > 0 {
			// The highlight is a slice of source, so their capacities differ by its offset.
			offset = cap(source) - cap(fault.Highlight)
		}
		line := b.lineAt(max(start, min(offset, len(source)-1)))
		from, to := b.lineStarts[line-1], b.lineStarts[line]
		typed := strings.TrimSpace(string(source[from:to]))
		column := 1 + utf8.RuneCount(source[from:max(from, min(offset, to))])
		b.failAt(line, "not valid TOML at column %d: %s", column, syntaxCause(typed, fault.Message))
		// Within a value of several lines, what follows would only give echoes of this error.
		if !strings.Contains(typed, "=") || strings.ContainsAny(typed[len(typed)-1:], "[{,") {
			return
		}
		start = to
		toml.Reset(source[start:])
		for toml.NextExpression() {
			continue // Only the next error matters.
		}
	}
}

// syntaxCause names the usual mistakes, and else passes on the library's words. It gives nothing of the line itself:
// the file may be another one than was meant, and hold passwords.
func syntaxCause(line, message string) string {
	key, value, assigns := strings.Cut(line, "=")
	value, _, _ = strings.Cut(value, "#")
	value = strings.TrimSpace(value)
	switch lower := strings.ToLower(value); {
	case strings.ContainsRune(line, '\r'):
		message = "lines must end in LF or CRLF, not in CR alone"
	case strings.HasPrefix(line, "```"):
		message = "remove the Markdown fence"
	case strings.ContainsAny(value, "“”‘’"):
		message = `use straight quotes, "`
	case strings.ContainsRune(line, '\u00a0'):
		message = "it has a no-break space"
	case !assigns && strings.Contains(line, ": "):
		message = "write key = value"
	case strings.ContainsAny(key, "@*") && !strings.ContainsAny(key, `"'`):
		message = "this key needs quotes"
	case value != lower && (lower == "true" || lower == "false"):
		message = "write " + lower
	case value != "" && !strings.ContainsAny(value, `"'[{ ,`) && strings.Trim(value, "0123456789") != "":
		message = "text needs quotes"
	}
	return withoutCharacter(message)
}

// withoutCharacter takes the character of the file out of a message such as "expected digit but got U+0078 'x'".
func withoutCharacter(message string) string {
	return regexp.MustCompile(`(:| but got)? U\+[0-9A-F]+( '.')?`).ReplaceAllString(message, "")
}
