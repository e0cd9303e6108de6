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
	senders    map[string]*sender // The key is the prefix of the sender's lines.
	unfinished int                // This counts the bytes of the objects that have not ended.
	found      bool               // Some sender has begun an object.
}

// read feeds each line to its sender. A line that is longer than the buffer comes in several chunks.
func (s *stream) read(lines *bufio.Reader) error {
	var from *sender
	for atStart := true; s.fleet.tooMuch == nil; {
		chunk, err := lines.ReadSlice('\n')
		if atStart {
			s.line++
			from, chunk = s.senderOf(chunk)
			if from.depth > 0 && bytes.HasPrefix(chunk, []byte("{")) { // A nested object would be indented.
				s.cutShort(from)
			}
		}
		s.feed(from, chunk)
		atStart = err == nil
		switch {
		case from.noiseSize > MaxReportSize:
			return fmt.Errorf("has no report in %d MiB of text, and was read no further than line %d",
				MaxReportSize/text.MiB, s.line)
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
	const separator = ": "
	label, _, cut := bytes.Cut(line[:min(len(line), maxValue)], []byte(separator))
	if cut && len(label) > 0 && !bytes.ContainsAny(label, " \t{}[]\"") {
		line = line[len(label)+len(separator):]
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

// feed takes a sender's line, or a part of a long one. It starts afresh at each opening, which no report
// has inside it: cat joins a file that was cut short to the next one.
func (s *stream) feed(from *sender, chunk []byte) {
	for len(chunk) > 0 {
		if from.depth > 0 && bytes.HasPrefix(chunk, []byte(opening)) {
			s.cutShort(from)
		}
		untilNext, _, _ := bytes.Cut(chunk[1:], []byte(opening))
		end := 1 + len(untilNext)
		s.feedPiece(from, chunk[:end])
		chunk = chunk[end:]
	}
}

// feedPiece takes text that has no opening after its first byte.
func (s *stream) feedPiece(from *sender, chunk []byte) {
	for len(chunk) > 0 {
		if from.depth == 0 {
			chunk = from.skipNoise(chunk, s.line)
			if len(chunk) == 0 {
				return
			}
			s.begin(from)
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

// begin starts a sender's next object, in the buffer that the last object left.
func (s *stream) begin(from *sender) {
	s.found = true
	from.found = true
	from.startLine = s.line
	from.noiseSize = 0
	from.object, s.fleet.spare = s.fleet.spare[:0], nil
}

// keep adds a part to the sender's object, unless the object is past a limit.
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

// finish ends the sender's object. It goes to the fleet, or is recorded as broken if err is not nil.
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
	senders := slices.SortedFunc(maps.Values(s.senders), func(a, b *sender) int {
		return text.Compare(a.label, b.label)
	})
	for _, from := range senders {
		if from.depth > 0 {
			s.cutShort(from)
		}
	}
	labelled := slices.ContainsFunc(senders, func(from *sender) bool { return from.reported && from.label != "" })
	cause := ""
	for _, from := range senders {
		if labelled && !from.found && from.label != "" && !isRunner(from.label) {
			s.broken(from.label, from.noiseLine, "sent no report"+but(from.cause))
		}
		cause = cmp.Or(cause, from.cause)
	}
	if !s.found {
		s.fleet.addBroken(Broken{Source: s.name, Error: "has no report of check --json" + but(cause)})
	}
}

// isRunner reports whether a prefix is that of pdsh, clush or ssh themselves, whose lines 2>&1 mixes in.
func isRunner(label string) bool {
	return label == "clush" || label == "Warning" || strings.HasPrefix(label, "pdsh@")
}
