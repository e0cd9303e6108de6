package cli

import "strings"

// A Scanner yields the commands of a file. It drops comments, banners, prompts,
// paging marks, and the commands that the switch answered with an error.
type Scanner struct {
	rest    string // the text that has not been scanned
	number  int    // of the line at which rest begins
	newline string // what an editor would count as the end of a line
	budget  budget

	// Two Lines take turns, since a Line is too large to allocate for each command.
	inUse, spare *Line
	ahead        *Line // spare, once peek has filled it in; otherwise nil

	inOutput bool            // rest begins within the output of a show command
	lastView string          // the view in the last of Huawei's prompts
	topView  string          // the view that is known to be the top level, or ""
	unclosed map[string]bool // the ends of banners that rest is known to lack
}

// NewScanner returns a scanner of UTF-8 text.
func NewScanner(text string) *Scanner {
	s := &Scanner{
		rest: text, number: 1, newline: "\n", budget: budget{steps: baseSteps + len(text)},
		inUse: new(Line), spare: new(Line), unclosed: map[string]bool{},
	}
	if !strings.Contains(text, "\n") {
		s.newline = "\r"
	}
	return s
}

// Next returns the next line, which has at least one word, or nil at the end.
func (s *Scanner) Next() *Line {
	l := s.peek()
	s.ahead = nil
	s.inUse, s.spare = s.spare, s.inUse
	return l
}

// peek returns the line that Next will return.
func (s *Scanner) peek() *Line {
	if s.ahead == nil {
		s.ahead = s.scan(s.spare)
	}
	return s.ahead
}

// scan fills in l with the next command and returns it, or returns nil at the end.
func (s *Scanner) scan(l *Line) *Line {
	l.scanner = s
	l.separated, l.ruledOff, l.top = false, false, false // these carry over the lines that hold no command
	for s.rest != "" {
		l.Number = s.number
		raw := s.cutLine()
		s.parse(l, raw)
		if len(l.Words) == 0 || l.Prompted && Refused(s.rest) {
			continue
		}
		if end := bannerEnd(l.Words, raw); end != "" {
			s.skipBanner(end)
			continue
		}
		l.Output = s.inOutput
		if l.Prompted && isShow(l.Words) {
			s.inOutput = !showsConfiguration(l)
		}
		l.Words = l.cutNegation(l.Words)
		return l
	}
	return nil
}

// cutLine takes one line off the text. A lone CR ends a line too: pagers erase their mark with it.
func (s *Scanner) cutLine() (raw string) {
	end := strings.IndexAny(s.rest, "\r\n")
	if end < 0 {
		end = len(s.rest)
	}
	raw = s.rest[:end]
	s.skip(min(end+1, len(s.rest)))
	return raw
}

// skip passes over some bytes of the text.
func (s *Scanner) skip(length int) {
	s.number += strings.Count(s.rest[:length], s.newline)
	s.rest = s.rest[length:]
}

// parse gives l the words of a raw line, and notes what stood before them.
func (s *Scanner) parse(l *Line, raw string) {
	text := trimIndent(raw)
	l.indent = len(raw) - len(text)
	l.Prompted = false
	if !isPlain(text) {
		text = s.stripTerminal(l, raw)
	}
	if isSeparator(text) {
		l.separated = true
		l.ruledOff = l.ruledOff || l.indent == 0
		s.inOutput = false
	}
	l.split(text)
	if len(l.Words) > 1 && isOneOf(l.Words[0], "do") {
		l.Words = l.Words[1:]
	}
}

// stripTerminal returns the command in a line of a terminal log, and notes its indentation and prompt in l.
func (s *Scanner) stripTerminal(l *Line, raw string) string {
	shown := replay(raw)
	text := trimIndent(shown)
	l.indent = len(shown) - len(text)
	text, paged := cutPager(text)
	typed, prompted := cutPrompt(text)
	if paged || prompted {
		l.indent = unknownIndent
	}
	if !prompted {
		return text
	}
	l.Prompted = true
	l.top = s.followPrompt(typed) || l.top
	return trimIndent(typed.command)
}

// isSeparator reports whether text is a bare "!" or "#", as switches print between blocks.
func isSeparator(text string) bool {
	return text != "" && (text[0] == '!' || text[0] == '#') && strings.Trim(text, "!# ") == ""
}

// followPrompt notes a prompt, and reports whether it is that of the top level.
func (s *Scanner) followPrompt(p prompt) (top bool) {
	s.inOutput = false
	if p.view == "" {
		return p.top
	}
	// Host names have hyphens too, so a view is known to be the top one only
	// from "<host>", or once a longer one has been seen.
	wentOutwards := strings.HasPrefix(s.lastView, p.view+"-")
	if p.top || wentOutwards && (s.topView == "" || len(p.view) < len(s.topView)) {
		s.topView = p.view
	}
	s.lastView = p.view
	return p.view == s.topView
}
