package junos

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
)

// firstWrappedLine returns the first "set" command that a narrow terminal has broken, or 0 if there is none.
// A broken command is as wide as the file's widest line, and what follows it is no command. One such line may be
// chance, so it takes two.
func firstWrappedLine(text string) fabric.Line {
	var widest int
	var broken []fabric.Line
	var previous string
	var number fabric.Line
	for line := range strings.Lines(text) {
		if len(previous) == widest && strings.HasPrefix(previous, "set ") && mayContinue(line) {
			broken = append(broken, number)
		}
		if len(line) > widest {
			widest, broken = len(line), nil
		}
		previous = line
		number++
	}
	if len(broken) < 2 {
		return 0
	}
	return broken[0]
}

// mayContinue reports whether a line could be the rest of a command: it is no command, comment or prompt itself.
func mayContinue(line string) bool {
	startsAnew := hasAnyPrefix(line,
		"set ", "delete ", "deactivate ", "activate ", "edit ", "top", "up\n", "exit", "commit", "run ", "show ",
		"#", "{", "[", "/*")
	return !startsAnew && strings.TrimSpace(line) != "" && !strings.Contains(line, "@")
}
