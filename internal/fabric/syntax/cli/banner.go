package cli

import "strings"

// eofLine ends a banner that has no delimiter.
const eofLine = "\nEOF"

// bannerEnd returns what closes the free text that a line opens, and "" if it opens none.
func bannerEnd(words []string, raw string) string {
	var lastKeyword string
	switch {
	case len(words) >= 2 && isOneOf(words[0], "banner"):
		lastKeyword = words[1]
	case len(words) >= 3 && isOneOf(words[0], "header") && isOneOf(words[2], "information"):
		lastKeyword = words[2]
	default:
		return ""
	}
	_, text, _ := strings.Cut(raw, lastKeyword)
	text = strings.TrimSpace(text)
	if text == "" {
		return eofLine
	}
	delimiter := text[:1]
	if strings.HasPrefix(text, "^C") {
		delimiter = "^C"
	}
	undelimited := isAlphanumeric(text[0]) || text[0] > '~'
	if undelimited || strings.Contains(text[len(delimiter):], delimiter) {
		return "" // the whole banner is on this line
	}
	return delimiter
}

// skipBanner skips the lines up to and including the one that has end.
// A banner that never ends is taken to be empty, so that it hides nothing.
func (s *Scanner) skipBanner(end string) {
	isEmpty := end == eofLine && strings.HasPrefix(s.rest, "EOF")
	if isEmpty || s.unclosed[end] {
		return
	}
	banner, _, closed := strings.Cut(s.rest, end)
	s.unclosed[end] = !closed // searching again for each banner would take quadratic time
	if closed {
		s.skip(len(banner) + len(end))
		s.cutLine()
	}
}
