package cli

import (
	"slices"
	"strings"
)

// A prompt is what a switch prints before a typed command.
type prompt struct {
	view    string // what stands in Huawei's brackets: the host's name, then the block's
	top     bool   // the prompt is sure to be in no block
	command string // what was typed after the prompt
}

// cutPrompt takes a prompt of any kind off s. Huawei's are "<leaf1>" and "[~leaf1-100GE1/0/1]".
func cutPrompt(s string) (p prompt, found bool) {
	switch {
	case strings.HasPrefix(s, "<"):
		p.view, p.command, found = strings.Cut(s[1:], ">")
		p.top = true
	case strings.HasPrefix(s, "["):
		p.view, p.command, found = strings.Cut(s[1:], "]")
	default:
		return cutHostPrompt(s)
	}
	p.view = strings.TrimLeft(p.view, "~*") // these say whether there are changes to commit
	return p, found && p.view != ""
}

// cutHostPrompt takes off s a prompt that begins with the host's name: "leaf1#", "leaf1>",
// "OS10 (conf-if-eth1/1/1)#", "sw [standalone: master] (config) #" or "admin@sonic:~$".
func cutHostPrompt(s string) (p prompt, found bool) {
	hostEnd := strings.IndexAny(s, " ([#>$")
	if hostEnd <= 0 || !isAlphanumeric(s[0]) {
		return p, false
	}
	mode, rest := cutPromptMode(s[hostEnd:])
	sign := trimIndent(rest)
	if sign == "" || !strings.ContainsAny(sign[:1], "#>$") {
		return p, false
	}
	p = prompt{top: mode == "" || Abbreviates(mode, "configure"), command: sign[1:]}
	// With only a space between the word and the sign, "leaf1 # show run" has a prompt, but not "shutdown # for now".
	mayBeComment := rest == s[hostEnd:] && sign != rest
	return p, !mayBeComment || hasPrefixFold(trimIndent(p.command), "show ")
}

// cutPromptMode takes off s what may stand between a prompt's host and its sign:
// a state in brackets, which is dropped, and a mode in parentheses.
func cutPromptMode(s string) (mode, rest string) {
	if state, ok := strings.CutPrefix(trimIndent(s), "["); ok {
		_, s, _ = strings.Cut(state, "]")
	}
	inner, ok := strings.CutPrefix(trimIndent(s), "(")
	if !ok || s[0] == ' ' && !hasPrefixFold(inner, "conf") {
		return "", s
	}
	mode, rest, _ = strings.Cut(inner, ")")
	return mode, rest
}

// These are how a switch begins its answer to a command that it did not take, after a "%" and without one.
var (
	percentRefusals = []string{"error", "invalid", "incomplete", "ambiguous", "unrecognized"}
	plainRefusals   = []string{"error:", "syntax error", "invalid command"}
)

// Refused reports whether the text that follows a typed command begins with the switch's refusal of it.
func Refused(following string) bool {
	const reach = 512 // bytes, enough to pass the caret that marks the bad word
	answer := strings.TrimLeft(following[:min(len(following), reach)], " ^\t\r\n")
	answer, percent := strings.CutPrefix(answer, "%")
	begins := func(refusal string) bool { return hasPrefixFold(trimIndent(answer), refusal) }
	return slices.ContainsFunc(plainRefusals, begins) || percent && slices.ContainsFunc(percentRefusals, begins)
}

// isShow reports whether a command only prints.
func isShow(words []string) bool {
	isDisplay := len(words[0]) >= len("dis") && Abbreviates(words[0], "display")
	return len(words) > 1 && (isDisplay || Abbreviates(words[0], "show"))
}

// showsConfiguration reports whether a show command prints configuration with its blocks whole.
func showsConfiguration(l *Line) bool {
	_, piped, _ := strings.Cut(l.Text, "|")
	filter, _, _ := strings.Cut(strings.TrimSpace(piped), " ")
	picksLines := filter == "i" || abbreviatesOneOf(filter, "include", "grep")
	return !picksLines && abbreviatesOneOf(l.Words[1],
		"running-configuration", "startup-configuration", "current-configuration", "saved-configuration",
		"configuration", "this", "tech-support", "diagnostic-information")
}
