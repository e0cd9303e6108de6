package mikrotik

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// A command is a verb in a menu. With no verb and no arguments, it only enters the menu.
type command struct {
	path, verb string
	args       []word
	line       fabric.Line
	unsure     bool // unsure says that the command may or may not run.
}

var (
	changingVerbs = []string{"add", "set", "unset", "remove", "enable", "disable", "move", "reset", "edit"}
	harmlessVerbs = []string{
		"print", "export", "find", "get", "comment", "monitor", "monitor-traffic", "monitor-slaves", "blink",
		"cable-test", "reset-counters", "reset-counters-all", "reset-mac-address", "ping", "reboot", "quit",
	}
	// sweepingVerbs can change anything, in ways that the file does not show.
	sweepingVerbs = []string{"import", "undo", "redo", "reset-configuration", "load", "run"}
	allVerbs      = slices.Concat(changingVerbs, harmlessVerbs, sweepingVerbs)
)

func wordTexts(words []word) []string { return text.Map(words, func(w word) string { return w.text }) }

// parseCommand follows the words of a path, which may be abbreviated and joined by slashes, up to the verb.
func parseCommand(path string, words []word) command {
	c := command{path: path, args: words}
	if len(words) == 0 {
		return c
	}
	c.line = words[0].line
	absolute := strings.HasPrefix(words[0].text, "/")
	if absolute {
		c.path = ""
	}
	for ; len(c.args) > 0 && c.verb == ""; c.args = c.args[1:] {
		for name := range strings.SplitSeq(c.args[0].text, "/") {
			if !c.follow(name, absolute) {
				return c
			}
		}
	}
	return c
}

// follow takes one word of a path, or the verb. A menu that is not known is entered only by an absolute path,
// since a line of any other text would pass for a relative one.
func (c *command) follow(name string, absolute bool) bool {
	if name == "" {
		return true
	}
	if name == ".." {
		c.path = c.path[:max(strings.LastIndexByte(c.path, ' '), 0)]
		return true
	}
	if slices.Contains(allVerbs, name) {
		c.verb = name
		return true
	}
	below := submenus()[c.path]
	if full := completed(name, below.names); full != "" {
		c.path = below.paths[full]
		return true
	}
	const longestPath = 128
	c.verb = completed(name, allVerbs)
	if c.verb == "" && absolute && text.IsPlain(name, "-") && len(c.path) < longestPath {
		c.path = strings.TrimSpace(c.path + " " + name)
		return true
	}
	return c.verb != ""
}

// completed returns the name that is typed, or the only one that begins with it, or "".
func completed(typed string, names []string) (full string) {
	if slices.Contains(names, typed) {
		return typed
	}
	for _, name := range names {
		if len(typed) > 1 && strings.HasPrefix(name, typed) {
			if full != "" {
				return ""
			}
			full = name
		}
	}
	return full
}
