package cumulus

import (
	"cmp"
	"errors"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

var errNotNVUE = errors.New(`there are no "nv set" commands, no NVUE YAML and no "nv show qos roce"; ` +
	`save the output of "nv config show -o commands"`)

// A scanner turns commands and YAML, in the order in which they come, into edits of the tree.
type scanner struct {
	tree *tree.Tree
	sw   *fabric.Switch
	rest string      // the text that is still to be read
	line fabric.Line // the line being read
	lost fabric.Line // the last command whose effect cannot be followed, or 0

	withVNI *fabric.VLANSet      // the VLANs that have been given a VNI, or nil
	reports fabric.Table[report] // by the name of the port
	report  *report              // the one that is being read, or nil

	document   strings.Builder // the YAML collected so far, without what the terminal added
	lineOffset fabric.Line     // turns a line number of the document into one of the file
}

// scan reads the whole file. After an error, s.line is the line at fault.
func (s *scanner) scan() error {
	var isNVUE, hasCommands bool
	for s.rest != "" && s.tree.Err == nil {
		text, prompted := s.stripTerminal(s.nextLine())
		command, isCommand := cutCommand(text)
		isCommand = isCommand && (prompted || !s.continuesDocument(text))
		isFence := strings.HasPrefix(text, "```") // Text from a ticket or a chat has these.
		if prompted || isCommand || isFence {
			if err := s.readDocument(); err != nil {
				return err
			}
			s.endReport()
		}
		switch {
		case prompted && cli.Refused(s.rest):
		case isCommand:
			isNVUE = s.readCommandLine(command) || isNVUE
			hasCommands = true
		case prompted, isFence:
		case s.document.Len() > 0 || startsDocument(text):
			s.collect(text)
			isNVUE = true
		case s.report != nil:
			s.report.readLine(text, s.line)
		case !hasCommands && isReportHead(text): // Over ssh, the output comes without its command.
			s.report = newReport(fabric.AnyPort, s.line)
		}
	}
	s.endReport()
	if !isNVUE && s.reports.Len() == 0 {
		s.line = 1
		return errNotNVUE
	}
	return s.readDocument()
}

// readCommandLine takes what follows "nv", and reports whether it may be configuration.
func (s *scanner) readCommandLine(command string) bool {
	if name, prints := reportedPort(command); prints {
		s.report = newReport(name, s.line)
		return false
	}
	s.readCommands(command)
	return !strings.HasPrefix(command, "show")
}

// endReport keeps the report that was being read, if its command printed one.
func (s *scanner) endReport() {
	const reportSize = 4096
	if s.report != nil && s.report.hasRows && s.tree.Spend(reportSize) {
		*s.reports.Open(s.report.port.Name) = *s.report
	}
	if s.reports.Len() > fabric.MaxPorts {
		s.tree.Fail(fabric.ErrTooManyPorts)
	}
	s.report = nil
}

// set adds a path. It also notes "bridge domain B vlan V vni N", since the tree keeps nothing below a range of VLANs.
func (s *scanner) set(path []string, line fabric.Line) {
	s.tree.Edit(tree.Add, path, line)
	if len(path) > 5 && path[0] == "bridge" && path[3] == "vlan" && path[5] == "vni" {
		s.withVNI = cmp.Or(s.withVNI, new(fabric.VLANSet))
		for _, span := range vlanSpans(path[4]) {
			s.withVNI.Set(span.First, span.Last, true)
		}
	}
}

func (s *scanner) nextLine() (line string) {
	line, s.rest, _ = strings.Cut(s.rest, "\n")
	s.line++
	return line
}

// continuesDocument reports whether a line is indented within YAML.
// Such a line may be part of a banner, and only look like a prompt or a command.
func (s *scanner) continuesDocument(line string) bool {
	return s.document.Len() > 0 && strings.HasPrefix(line, " ")
}

// stripTerminal removes what the terminal added to a line, and reports whether that included a prompt.
func (s *scanner) stripTerminal(line string) (string, bool) {
	text, prompted := cli.StripTerminal(line)
	if prompted && s.continuesDocument(line) {
		return line, false
	}
	return text, prompted
}

// cutCommand gives what follows "nv" or "sudo nv", and reports whether the text starts with either.
func cutCommand(text string) (string, bool) {
	return strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(text, " "), "sudo "), "nv ")
}

// readCommands cuts a line into words as a shell does, and carries out each NVUE command that is chained on it.
func (s *scanner) readCommands(text string) {
	start := s.line
	var words []string
	for text = strings.TrimSpace(text); text != "" && text[0] != '#'; text = strings.TrimLeft(text, " ") {
		if text == `\` {
			text = strings.TrimSpace(s.nextLine())
			continue
		}
		var word string
		word, text = s.cutWord(text)
		if word != "&&" && !strings.HasSuffix(word, ";") {
			words = append(words, word)
			continue
		}
		if last := strings.TrimRight(word, "&;"); last != "" {
			words = append(words, last)
		}
		s.command(words, s.line)
		next, chained := cutCommand(text)
		if !chained {
			return
		}
		text = next
		words = nil
	}
	s.command(words, start)
}

// cutWord takes the first word off text, without its quotes.
func (s *scanner) cutWord(text string) (word, rest string) {
	quote := text[:1]
	if quote != `"` && quote != `'` {
		word, rest, _ = strings.Cut(text, " ")
		return word, rest
	}
	word, rest, closed := strings.Cut(text[1:], quote)
	if !closed {
		s.skipQuoted(quote)
	}
	return word, rest
}

// skipQuoted passes over the further lines of a banner. A quote that does not close soon hides nothing.
func (s *scanner) skipQuoted(quote string) {
	const longestBanner = 4096
	end := strings.Index(s.rest[:min(len(s.rest), longestBanner)], quote)
	if end < 0 {
		return
	}
	// A quote with more behind it on its line opens a word of another command.
	if tail, after, _ := strings.Cut(s.rest[end+1:], "\n"); strings.TrimSpace(tail) == "" {
		s.line += fabric.Line(strings.Count(s.rest[:end], "\n") + 1)
		s.rest = after
	}
}

// command carries out the words that follow "nv".
func (s *scanner) command(words []string, line fabric.Line) {
	if len(words) < 2 {
		return
	}
	switch verb, path := words[0], words[1:]; {
	case cli.Abbreviates(verb, "set"):
		s.set(path, line)
	case cli.Abbreviates(verb, "unset"):
		s.unset(path, line)
	case s.tree.Root.First() == nil: // Nothing has been read yet that the command could overturn.
	case cli.Abbreviates(verb, "config") && tree.OneOf(path[0], "replace", "patch", "detach"):
		s.lost = line
		s.sw.NotUnderstood(line, "nv config "+path[0])
	}
}

// unset deletes a path. The switch of "qos roce" is set to its default instead, since a bare "qos roce" means on.
func (s *scanner) unset(path []string, line fabric.Line) {
	if len(path) >= 3 && path[0] == "qos" && path[1] == "roce" && tree.OneOf(path[2], "enable", "state") {
		s.tree.Edit(tree.Add, []string{"qos", "roce", path[2], "off"}, line)
		return
	}
	s.tree.Edit(tree.Delete, path, line)
}
