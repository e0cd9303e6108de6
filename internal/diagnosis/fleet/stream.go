package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// opening is how check begins a report. It finds one in the middle of other text.
const opening = `{"schema"`

// A stream cuts its input into JSON objects. A decoder alone would not do: pdsh and
// clush interleave the lines of many hosts, and a broken report must not take the next with it.
type stream struct {
	fleet      *Fleet
	name       string
	line       int
	senders    map[string]*sender // by their lines' prefix
	unfinished int                // bytes
	found      bool               // an object, whole or not
}

// A sender is the state of the lines that have one prefix, or none.
type sender struct {
	label     string
	object    []byte
	startLine int
	depth     int // 0 between objects
	inString  bool
	escaped   bool
	refusal   error // why the rest of the object is passed over
	found     bool
	reported  bool   // One of its objects had the look of a report, so the label is a host's name.
	cause     string // the first known cause of failure that its other lines name
	noiseLine int    // its first line that is not JSON
	noiseSize int    // since its last object
}

func (s *stream) read(lines *bufio.Reader) error {
	var from *sender
	for atStart := true; s.fleet.tooMuch == nil; {
		chunk, err := lines.ReadSlice('\n')
		if atStart {
			s.line++
			from, chunk = s.senderOf(chunk)
			if from.depth > 0 && bytes.HasPrefix(chunk, []byte("{")) { // a nested one would be indented
				s.cutShort(from)
			}
		}
		s.feed(from, chunk)
		atStart = err == nil
		switch {
		case from.noiseSize > MaxReportSize:
			return fmt.Errorf("has no report in %d MiB of text, and was read no further than line %d", MaxReportSize/text.MiB, s.line)
		case errors.Is(err, io.EOF):
			s.end()
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}

// senderOf takes a "host: " prefix off a line. No line of JSON starts like one.
func (s *stream) senderOf(line []byte) (*sender, []byte) {
	label, rest, cut := bytes.Cut(line[:min(len(line), maxValue)], []byte(": "))
	if cut && len(label) > 0 && !bytes.ContainsAny(label, " \t{}[]\"") {
		line = line[min(len(line), maxValue)-len(rest):]
	} else {
		label = nil
	}
	from := s.senders[string(label)]
	if from == nil {
		from = &sender{label: string(label)}
		s.senders[from.label] = from
		s.fleet.limit(len(s.senders), MaxHosts, "hosts")
	}
	return from, line
}

// feed starts afresh at each opening, which no report has inside it: cat joins
// a file that was cut short to the next one.
func (s *stream) feed(from *sender, chunk []byte) {
	for len(chunk) > 0 {
		if from.depth > 0 && bytes.HasPrefix(chunk, []byte(opening)) {
			s.cutShort(from)
		}
		end := 1 + bytes.Index(chunk[1:], []byte(opening))
		if end == 0 {
			end = len(chunk)
		}
		s.feedPiece(from, chunk[:end])
		chunk = chunk[end:]
	}
}

func (s *stream) feedPiece(from *sender, chunk []byte) {
	for len(chunk) > 0 {
		if from.depth == 0 {
			if chunk = s.skipNoise(from, chunk); len(chunk) == 0 {
				return
			}
			from.startLine, from.found, from.noiseSize, s.found = s.line, true, 0, true
			from.object, s.fleet.spare = s.fleet.spare[:0], nil
		}
		n := from.scan(chunk)
		s.keep(from, chunk[:n])
		switch {
		case from.depth == 0:
			s.finish(from, from.refusal)
		case from.inString && chunk[n-1] == '\n':
			s.cutShort(from)
		}
		chunk = chunk[n:]
	}
}

// skipNoise passes over banners, prompts and the punctuation of a JSON array.
func (s *stream) skipNoise(from *sender, chunk []byte) []byte {
	rest := bytes.TrimLeft(chunk, " \t\r\n[],")
	if len(rest) > 0 && rest[0] != '{' {
		from.noiseLine = cmp.Or(from.noiseLine, s.line)
		if from.cause == "" && !from.found {
			from.cause = causeIn(chunk)
		}
		rest = nil
	}
	from.noiseSize += len(chunk) - len(rest)
	return rest
}

// causeIn returns the usual cause of a failed remote command that a line names, or "". The line itself is never
// kept, since it may be from a file that was given by mistake, and hold a password.
func causeIn(line []byte) string {
	line = bytes.ToLower(line)
	for _, cause := range []string{
		"command not found", "not found", "no such file or directory", "permission denied", "a password is required",
		"connection refused", "connection timed out", "connection closed", "no route to host",
		"could not resolve hostname", "host key verification failed", "not valid toml", "unknown key",
	} {
		if bytes.Contains(line, []byte(cause)) {
			return cause
		}
	}
	return ""
}

// said is the end of a sentence about a sender that gave no report.
func (from *sender) said() string {
	if from.cause == "" {
		return ""
	}
	return ", but: " + from.cause
}

// scan returns how much of chunk belongs to the object.
func (from *sender) scan(chunk []byte) int {
	for i := 0; i < len(chunk); i++ {
		if from.inString {
			i += from.scanString(chunk[i:])
			continue
		}
		switch chunk[i] {
		case '"':
			from.inString = true
		case '{', '[':
			if from.depth++; from.depth > maxDepth && from.refusal == nil {
				from.refusal = fmt.Errorf("is nested deeper than the limit of %d levels", maxDepth)
			}
		case '}', ']':
			if from.depth--; from.depth == 0 {
				return i + 1
			}
		}
	}
	return len(chunk)
}

// scanString returns the index of the closing quote, or the length of chunk.
func (from *sender) scanString(chunk []byte) int {
	escaped := from.escaped
	for i, c := range chunk {
		if c == '"' && !escaped {
			from.inString, from.escaped = false, false
			return i
		}
		escaped = c == '\\' && !escaped
	}
	from.escaped = escaped
	return len(chunk)
}

func (s *stream) keep(from *sender, part []byte) {
	if len(from.object)+len(part) > MaxReportSize && from.refusal == nil {
		from.refusal = fmt.Errorf("is larger than the limit of %d MiB", MaxReportSize/text.MiB)
	}
	if from.refusal == nil {
		from.object = append(from.object, part...)
		s.unfinished += len(part)
		s.fleet.limit(s.unfinished/text.MiB, maxUnfinished/text.MiB, "MiB of unfinished reports")
	}
}

func (s *stream) cutShort(from *sender) {
	s.finish(from, cmp.Or(from.refusal, errors.New("is cut short")))
}

func (s *stream) finish(from *sender, err error) {
	if err == nil {
		err = s.fleet.add(from.object, from.label, s.name)
	}
	from.reported = from.reported || bytes.Contains(from.object, []byte(`"schema"`))
	switch {
	case err != nil && from.reported:
		s.broken(from.label, from.startLine, err.Error())
	case err != nil:
		s.broken("", from.startLine, err.Error())
	}
	s.unfinished -= len(from.object)
	s.fleet.spare = from.object
	*from = sender{label: from.label, found: true, reported: from.reported}
}

func (s *stream) broken(host string, line int, why string) {
	s.fleet.addBroken(Broken{Source: fmt.Sprintf("%s:%d", s.name, line), Host: host, Error: why})
}

// end names what is unfinished, and the hosts of a pdsh run that sent only an error.
// Where no report has a prefix, one such as "Warning: " is part of a banner.
func (s *stream) end() {
	senders := slices.SortedFunc(maps.Values(s.senders), func(a, b *sender) int { return text.Compare(a.label, b.label) })
	for _, from := range senders {
		if from.depth > 0 {
			s.cutShort(from)
		}
	}
	labelled := slices.ContainsFunc(senders, func(from *sender) bool { return from.reported && from.label != "" })
	said := ""
	for _, from := range senders {
		if labelled && !from.found && from.label != "" && !isRunner(from.label) {
			s.broken(from.label, from.noiseLine, "sent no report"+from.said())
		}
		said = cmp.Or(said, from.said())
	}
	if !s.found {
		s.fleet.addBroken(Broken{Source: s.name, Error: "has no report of check --json" + said})
	}
}

// isRunner spots the lines of pdsh, clush and ssh themselves, which 2>&1 mixes in.
func isRunner(label string) bool {
	return label == "clush" || label == "Warning" || strings.HasPrefix(label, "pdsh@")
}
