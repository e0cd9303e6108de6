package cli

import "strings"

const (
	escape       = 0x1b
	noBreakSpace = "\u00a0" // what web pages and chat programs indent with
	tabWidth     = 4
)

// replay returns what a terminal would show for a line with control characters in it.
func replay(raw string) string {
	shown := make([]byte, 0, len(raw))
	erase := func(n int) { shown = shown[:max(0, len(shown)-n)] }
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\b' || c == 0x7f:
			erase(1)
		case c == '\t':
			shown = append(shown, "    "[:tabWidth]...)
		case c == escape:
			count, final, length := controlSequence(raw[i+1:])
			if final == 'D' { // cursor left
				erase(max(count, 1))
			}
			i += length
		case strings.HasPrefix(raw[i:], noBreakSpace):
			shown = append(shown, ' ')
			i++
		case c >= ' ':
			shown = append(shown, c)
		}
	}
	return string(shown)
}

// controlSequence reads what follows an escape character, such as "[42D".
func controlSequence(s string) (count int, final byte, length int) {
	if !strings.HasPrefix(s, "[") {
		return 0, 0, min(1, len(s))
	}
	count, _, _ = cutNumber(s[1:])
	for i := 1; i < len(s); i++ {
		if s[i] >= '@' {
			return count, s[i], i + 1
		}
	}
	return 0, 0, len(s)
}

// cutPager removes a paging mark that nothing erased: "--More--", "---- More ----", "<--- More --->".
func cutPager(s string) (rest string, found bool) {
	mark := strings.TrimLeft(s, "<- ")
	if !strings.Contains(s[:len(s)-len(mark)], "--") || !hasPrefixFold(mark, "more") {
		return s, false
	}
	rest = strings.TrimLeft(mark[len("more"):], "-> ")
	// Copying from a terminal can drop the escape character and keep its sequence.
	for {
		rest = strings.TrimLeft(strings.TrimPrefix(rest, "^["), " ")
		if after, ok := strings.CutPrefix(rest, "^H"); ok {
			rest = after
		} else if _, final, length := controlSequence(rest); (final == 'D' || final == 'K' || final == 'm') && (length == 2 || isDigit(rest[1])) {
			rest = rest[length:]
		} else {
			return rest, true
		}
	}
}

// A prompt is what a switch prints before a typed command.
type prompt struct {
	view    string // what stands in Huawei's brackets: the host's name, then the block's
	top     bool   // it is sure to be in no block
	command string
}

// cutPrompt knows "leaf1#", "leaf1>", "OS10 (conf-if-eth1/1/1)#", "sw [standalone: master] (config) #",
// "admin@sonic:~$", "<leaf1>" and "[~leaf1-100GE1/0/1]".
func cutPrompt(s string) (p prompt, found bool) {
	if s[0] == '<' || s[0] == '[' {
		view, command, closed := strings.Cut(s[1:], string(s[0]+2)) // in ASCII, > and ] come two after < and [
		view = strings.TrimLeft(view, "~*")
		return prompt{view, s[0] == '<', command}, closed && view != ""
	}
	host := strings.IndexAny(s, " ([#>$")
	if host <= 0 || !isLetter(s[0]) && !isDigit(s[0]) {
		return p, false
	}
	rest, mode := s[host:], ""
	if after, ok := strings.CutPrefix(strings.TrimLeft(rest, " "), "["); ok {
		_, rest, _ = strings.Cut(after, "]")
	}
	if after, ok := strings.CutPrefix(strings.TrimLeft(rest, " "), "("); ok && (rest[0] == '(' || hasPrefixFold(after, "conf")) {
		mode, rest, _ = strings.Cut(after, ")")
	}
	sign := strings.TrimLeft(rest, " ")
	if sign == "" || sign[0] != '#' && sign[0] != '>' && sign[0] != '$' {
		return p, false
	}
	p = prompt{top: mode == "" || Abbreviates(mode, "configure"), command: sign[1:]}
	if rest == s[host:] && sign != rest { // "leaf1 # show run", but not "shutdown # for now"
		return p, hasPrefixFold(strings.TrimLeft(p.command, " "), "show ")
	}
	return p, true
}

// isRefusal reports whether a line is a switch's answer to a command that it did not take.
func isRefusal(s string) bool {
	if after, ok := strings.CutPrefix(s, "%"); ok {
		s = strings.TrimLeft(after, " ")
		for _, start := range [...]string{"error", "invalid", "incomplete", "ambiguous", "unrecognized"} {
			if hasPrefixFold(s, start) {
				return true
			}
		}
	}
	return hasPrefixFold(s, "error:") || hasPrefixFold(s, "syntax error") || hasPrefixFold(s, "invalid command")
}

// isShow reports whether a command only prints.
func isShow(words []string) bool {
	return len(words) > 1 && (Abbreviates(words[0], "show") || len(words[0]) > 2 && Abbreviates(words[0], "display"))
}

// showsConfiguration reports whether a show command prints configuration with its blocks whole.
func showsConfiguration(l *Line) bool {
	if _, filter, ok := strings.Cut(l.Text, "|"); ok {
		filter, _, _ = strings.Cut(strings.TrimSpace(filter), " ")
		if Abbreviates(filter, "include") || Abbreviates(filter, "grep") || filter == "i" {
			return false
		}
	}
	for _, what := range [...]string{"running-configuration", "startup-configuration", "current-configuration",
		"saved-configuration", "configuration", "this", "tech-support", "diagnostic-information"} {
		if Abbreviates(l.Words[1], what) {
			return true
		}
	}
	return false
}

// bannerEnd returns what closes the free text that a line opens, and "" if it opens none.
func bannerEnd(l *Line, raw string) string {
	var before int // words before the text
	switch {
	case len(l.Words) >= 2 && equalFold(l.Words[0], "banner"):
		before = 2
	case len(l.Words) >= 3 && equalFold(l.Words[0], "header") && equalFold(l.Words[2], "information"):
		before = 3
	default:
		return ""
	}
	_, text, _ := strings.Cut(raw, l.Words[before-1])
	text = strings.TrimSpace(text)
	delimiter := text[:min(1, len(text))]
	switch {
	case text == "":
		return "\nEOF"
	case strings.HasPrefix(text, "^C"):
		delimiter = "^C"
	case isLetter(text[0]) || isDigit(text[0]) || text[0] > '~':
		return ""
	}
	if strings.Contains(text[len(delimiter):], delimiter) {
		return ""
	}
	return delimiter
}
