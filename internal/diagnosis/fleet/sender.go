package fleet

import (
	"bytes"
	"cmp"
	"fmt"
)

// A sender is the state of the lines that have one "host: " prefix, or none.
type sender struct {
	label    string // It is the prefix, or empty.
	found    bool   // The sender has begun an object.
	reported bool   // One of its objects had the look of a report, so the label is a host's name.

	// These describe the object that is being read.
	object    []byte
	startLine int
	depth     int // It is 0 between objects.
	inString  bool
	escaped   bool  // The last byte was a backslash that escapes the next one.
	refusal   error // If it is not nil, it says why the rest of the object is passed over.

	// These describe the noise since the last object: the text that is not JSON.
	noiseLine int // It is the first line with noise.
	noiseSize int
	cause     string // It is the first known cause of failure that the noise names, or empty.
}

// skipNoise passes over banners, prompts and the punctuation of a JSON array, and returns the rest of chunk.
func (from *sender) skipNoise(chunk []byte, line int) []byte {
	rest := bytes.TrimLeft(chunk, " \t\r\n[],")
	if len(rest) > 0 && rest[0] != '{' {
		from.noiseLine = cmp.Or(from.noiseLine, line)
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

// but ends a sentence about a missing report with its cause, if that is known.
func but(cause string) string {
	if cause == "" {
		return ""
	}
	return ", but: " + cause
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
			from.depth++
			if from.depth > maxDepth && from.refusal == nil {
				from.refusal = fmt.Errorf("is nested deeper than the limit of %d levels", maxDepth)
			}
		case '}', ']':
			from.depth--
			if from.depth == 0 {
				return i + 1
			}
		}
	}
	return len(chunk)
}

// scanString returns the index of the closing quote, or the length of chunk.
func (from *sender) scanString(chunk []byte) int {
	for i, c := range chunk {
		switch {
		case from.escaped:
			from.escaped = false
		case c == '\\':
			from.escaped = true
		case c == '"':
			from.inString = false
			return i
		}
	}
	return len(chunk)
}
