package cli

import (
	"regexp"
	"strings"
	"sync"
)

const (
	escape       = 0x1b
	rubout       = 0x7f
	cursorLeft   = 'D'      // the final byte of the control sequence
	noBreakSpace = "\u00a0" // what web pages and chat programs indent with
	tabAsSpaces  = "    "
)

// StripTerminal gives one line of a terminal log without its control characters,
// paging mark and prompt. Brackets are not taken for a prompt.
func StripTerminal(raw string) (text string, prompted bool) {
	if isPlain(raw) {
		return raw, false
	}
	raw = strings.TrimRight(raw, "\r")
	shown := replay(raw[strings.LastIndexByte(raw, '\r')+1:]) // what follows a CR overwrites the line
	if mark := trimIndent(shown); strings.HasPrefix(mark, "---(more") {
		_, shown, _ = strings.Cut(mark, ")---")
	} else if rest, paged := cutPager(mark); paged && strings.HasPrefix(mark, "--") {
		shown = rest
	}
	if typed, found := cutHostPrompt(trimIndent(shown)); found {
		return trimIndent(typed.command), true
	}
	return shown, false
}

// isPlain reports whether a line has no control character, and no sign of a prompt or a paging mark.
// Nearly all lines are plain, and searching each for those things would slow reading noticeably.
func isPlain(line string) bool {
	for _, c := range []byte(line) {
		if c < ' ' || c > '~' || c == '#' || c == '>' || c == ']' || c == '$' {
			return false
		}
	}
	return !strings.Contains(line, "--")
}

// replay returns what a terminal would show for a line that may have control characters in it.
func replay(raw string) string {
	var shown []byte
	erase := func(count int) { shown = shown[:max(0, len(shown)-count)] }
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\b' || c == rubout:
			erase(1)
		case c == '\t':
			shown = append(shown, tabAsSpaces...)
		case c == escape:
			count, final, length := controlSequence(raw[i+1:])
			if final == cursorLeft {
				erase(max(count, 1))
			}
			i += length
		case strings.HasPrefix(raw[i:], noBreakSpace):
			shown = append(shown, ' ')
			i += len(noBreakSpace) - 1
		case c >= ' ':
			shown = append(shown, c)
		}
	}
	return string(shown)
}

// controlSequence reads what follows an escape character. "[42D" has the count 42, the final byte D and the length 4.
func controlSequence(s string) (count int, final byte, length int) {
	const leastFinal = '@'
	if !strings.HasPrefix(s, "[") {
		return 0, 0, min(1, len(s))
	}
	count, _, _ = cutNumber(s[1:])
	for i := 1; i < len(s); i++ {
		if s[i] >= leastFinal {
			return count, s[i], i + 1
		}
	}
	return 0, 0, len(s)
}

// copiedErasure matches what is left of the characters that erase a paging mark, once they have been
// copied from a terminal: "^H", and sequences such as "[42D" whose escape character is dropped or written "^[".
var copiedErasure = sync.OnceValue(func() *regexp.Regexp {
	const gap, backspace, sequence = `(\^\[)? *`, `\^H`, `\[(\d[^@-\x{10FFFF}]*)?[DKm]`
	return regexp.MustCompile("^(" + gap + "(" + backspace + "|" + sequence + "))*" + gap)
})

// cutPager removes a paging mark that nothing erased: "--More--", "---- More ----", "<--- More --->".
func cutPager(s string) (rest string, found bool) {
	mark := strings.TrimLeft(s, "<- ")
	if !hasPrefixFold(mark, "more") || !strings.Contains(strings.TrimSuffix(s, mark), "--") {
		return s, false
	}
	rest = strings.TrimLeft(mark[len("more"):], "-> ")
	return strings.TrimPrefix(rest, copiedErasure().FindString(rest)), true
}
