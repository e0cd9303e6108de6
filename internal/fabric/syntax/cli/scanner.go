package cli

import "strings"

// A Scanner yields the commands of a file. It drops comments, banners, prompts,
// paging marks, and the commands that the switch answered with an error.
type Scanner struct {
	rest     string
	number   int  // of the line at which rest begins
	newline  byte // what an editor would count
	lines    [2]Line
	words    [2][]string // the lines' storage
	current  int
	peeked   bool
	more     bool            // what peeking found
	output   bool            // within the output of a show command
	view     string          // in the last of Huawei's prompts
	host     string          // the view that is the top level
	unclosed map[string]bool // banner ends that the rest of the file lacks
	budget   budget
}

// NewScanner reads UTF-8 text.
func NewScanner(text string) *Scanner {
	s := &Scanner{rest: text, number: 1, newline: '\n', budget: budget{steps: baseSteps + len(text)}}
	if !strings.Contains(text, "\n") {
		s.newline = '\r'
	}
	return s
}

// Next returns the next line, which has at least one word, or nil at the end.
func (s *Scanner) Next() *Line {
	l := s.peek()
	s.current, s.peeked = 1-s.current, false
	return l
}

func (s *Scanner) peek() *Line {
	slot := 1 - s.current
	if !s.peeked {
		s.peeked, s.more = true, s.scan(&s.lines[slot], &s.words[slot])
	}
	if !s.more {
		return nil
	}
	return &s.lines[slot]
}

func (s *Scanner) scan(l *Line, storage *[]string) bool {
	l.scanner, l.separated, l.top = s, false, false
	for s.rest != "" {
		l.Number, l.Words = s.number, *storage
		raw, plain := s.cutLine()
		text := s.undress(l, raw, plain)
		if text != "" && (text[0] == '!' || text[0] == '#') && strings.Trim(text, "!# ") == "" {
			l.separated, s.output = true, false
		}
		l.split(text)
		*storage = l.Words
		if len(l.Words) > 1 && equalFold(l.Words[0], "do") {
			l.Words = l.Words[1:]
		}
		if len(l.Words) == 0 || l.Prompted && s.refused() {
			continue
		}
		if end := bannerEnd(l, raw); end != "" {
			s.skipPast(end)
			continue
		}
		l.Output = s.output
		if l.Prompted && isShow(l.Words) {
			s.output = !showsConfiguration(l)
		}
		l.No, l.Default = false, false
		if len(l.Words) > 1 {
			if l.No, l.Default = negation(l.Words[0]); l.No {
				l.Words = l.Words[1:]
			}
		}
		return true
	}
	return false
}

// cutLine takes one line off the text. A plain line has no control character
// and no sign of a prompt. A lone CR ends a line too: pagers erase their mark with it.
func (s *Scanner) cutLine() (raw string, plain bool) {
	text := s.rest
	plain = true
	for i := range len(text) {
		switch c := text[i]; {
		case c >= 'a' && c <= 'z' || c == ' ':
		case c == '\n' || c == '\r':
			if c == s.newline {
				s.number++
			}
			s.rest = text[i+1:]
			return text[:i], plain
		case c < ' ' || c > '~' || c == '#' || c == '>' || c == ']' || c == '$':
			plain = false
		}
	}
	s.rest = ""
	return text, plain
}

// undress returns a line's command, and notes in l what stood before it.
func (s *Scanner) undress(l *Line, raw string, plain bool) string {
	if !plain {
		raw = replay(raw)
	}
	text := trimIndent(raw)
	l.indent, l.Prompted = len(raw)-len(text), false
	if text != "" && (text[0] == '-' || text[0] == '<') {
		if rest, found := cutPager(text); found {
			text, l.indent = rest, unknownIndent
		}
	}
	if plain || text == "" {
		return text
	}
	p, found := cutPrompt(text)
	if !found {
		return text
	}
	if p.view != "" {
		// Host names have hyphens too, so a view is known to be the top one only
		// from "<host>", or once a longer one has been seen.
		if p.top || strings.HasPrefix(s.view, p.view+"-") && (s.host == "" || len(p.view) < len(s.host)) {
			s.host = p.view
		}
		s.view, p.top = p.view, p.view == s.host
	}
	l.indent, l.Prompted, l.top, s.output = unknownIndent, true, l.top || p.top, false
	return trimIndent(p.command)
}

func trimIndent(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

// refused looks below a typed command, past the caret that marks the bad word, for an error.
func (s *Scanner) refused() bool {
	const reach = 512
	return isRefusal(strings.TrimLeft(s.rest[:min(len(s.rest), reach)], " ^\t\r\n"))
}

// skipPast skips a banner. One that never ends is taken to be empty, so that it hides nothing.
func (s *Scanner) skipPast(end string) {
	if s.unclosed[end] {
		return
	}
	if strings.HasPrefix(s.rest, "EOF") && end == "\nEOF" {
		return
	}
	i := strings.Index(s.rest, end)
	if i < 0 {
		if s.unclosed == nil {
			s.unclosed = map[string]bool{}
		}
		s.unclosed[end] = true
		return
	}
	s.number += strings.Count(s.rest[:i+len(end)], string(s.newline))
	s.rest = s.rest[i+len(end):]
	s.cutLine()
}
