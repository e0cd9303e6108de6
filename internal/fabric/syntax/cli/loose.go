package cli

import "strings"

// This file serves the dialects whose files are not made of commands in blocks, and so need no Grammar.

// StripTerminal gives one line of a terminal log without its control characters,
// paging mark and prompt. Brackets are not taken for a prompt.
func StripTerminal(raw string) (text string, prompted bool) {
	plain := true
	for i := 0; i < len(raw) && plain; i++ {
		c := raw[i]
		plain = ' ' <= c && c <= '~' && c != '#' && c != '>' && c != '$'
	}
	if !plain {
		raw = strings.TrimRight(raw, "\r")
		raw = replay(raw[strings.LastIndexByte(raw, '\r')+1:])
	}
	text = trimIndent(raw)
	if strings.HasPrefix(text, "--") {
		if strings.HasPrefix(text, "---(more") {
			_, raw, _ = strings.Cut(text, ")---")
		} else if rest, found := cutPager(text); found {
			raw = rest
		}
		text = trimIndent(raw)
	}
	if !plain && text != "" && text[0] != '<' && text[0] != '[' {
		if p, found := cutPrompt(text); found {
			return trimIndent(p.command), true
		}
	}
	return raw, false
}

// Refused reports whether what follows a typed command begins with the switch's refusal of it.
func Refused(rest string) bool { return (&Scanner{rest: rest}).refused() }

// DSCP reads a word that is one DSCP, by number or by name.
func DSCP(word string) (int, bool) {
	n, rest, ok := cutDSCP(word)
	return n, ok && rest == "" && n <= 63
}

// Spans reads a word such as "1,4-7", and gives nil unless it is a list within bounds.
func Spans(word string, bounds Span) (spans []Span) {
	if readList([]string{word}, bounds, cutNumber, func(s Span) { spans = append(spans, s) }) == 0 {
		return nil
	}
	return spans
}
