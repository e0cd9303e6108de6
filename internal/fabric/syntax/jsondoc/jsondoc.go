// Package jsondoc finds JSON in a file that may have a prompt or a banner
// around it, and tells the line of each value.
package jsondoc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/roce-host/roce-host/internal/fabric"
)

const space = " \t\r\n"

// Start is the offset of the first line that opens a JSON object, or an array of them, or -1.
func Start(text string) int {
	const longestBanner = 200 // lines
	offset, lines := 0, 0
	for line := range strings.Lines(text) {
		if first := strings.TrimLeft(line, space); first != "" {
			if opens(text[offset:]) {
				return offset
			}
			if lines++; lines > longestBanner {
				break
			}
		}
		offset += len(line)
	}
	return -1
}

func opens(text string) bool {
	text = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(text, space), "["), space)
	text, isObject := strings.CutPrefix(text, "{")
	return isObject && strings.HasPrefix(strings.TrimLeft(text, space), `"`)
}

// A Doc reads the JSON values of a file.
type Doc struct {
	*jsontext.Decoder
	text    string // from where the JSON starts
	counted int    // the offset that line is of
	line    fabric.Line
}

// Open starts at the first JSON object in text.
func Open(text string) (*Doc, error) {
	start := Start(text)
	if start < 0 {
		return nil, errors.New("there is no JSON object in it")
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text[start:]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &Doc{Decoder: decoder, text: text[start:], line: fabric.Line(1 + strings.Count(text[:start], "\n"))}, nil
}

// More reports whether another object follows the one that was read, as opposed to a prompt or nothing.
func (d *Doc) More() bool { return opens(d.text[d.InputOffset():]) }

// Line is the line on which what was last read ends.
func (d *Doc) Line() fabric.Line { return d.lineAt(int(d.InputOffset())) }

func (d *Doc) lineAt(offset int) fabric.Line {
	if offset = min(offset, len(d.text)); offset > d.counted {
		d.line += fabric.Line(strings.Count(d.text[d.counted:offset], "\n"))
		d.counted = offset
	}
	return d.line
}

// Scalar reads the next name or value as text, without copying it. An object or an array gives its source.
func (d *Doc) Scalar() (string, error) {
	raw, err := d.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(d.InputOffset())
	source := d.text[end-len(raw) : end]
	if source[0] != '"' {
		return source, nil
	}
	if strings.IndexByte(source, '\\') < 0 {
		return source[1 : len(source)-1], nil
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw) // invalid UTF-8 becomes U+FFFD
	return string(unquoted), nil
}

// Members calls member with each name of the next object; it must read the value. Any other value is skipped.
func (d *Doc) Members(member func(name string) error) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}
	return d.each('}', func() error {
		name, err := d.Scalar()
		if err != nil {
			return err
		}
		return member(name)
	})
}

// Elements calls element for each value of the next array, or once for any other value; it must read it.
func (d *Doc) Elements(element func() error) error {
	if d.PeekKind() != '[' {
		return element()
	}
	return d.each(']', element)
}

func (d *Doc) each(end jsontext.Kind, item func() error) error {
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != end {
		err = item()
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// Explain gives err a line. A syntax error loses its context, which could be a password.
func (d *Doc) Explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON is cut short", d.lineAt(len(d.text)))
	case isSyntax:
		offset := min(int(syntax.ByteOffset), len(d.text))
		lineStart := strings.LastIndexByte(d.text[:offset], '\n') + 1
		column := 1 + utf8.RuneCountInString(d.text[lineStart:offset])
		cause := withoutQuotation(syntax.Err)
		return fmt.Errorf("line %d: not valid JSON at column %d: %s", d.lineAt(offset), column, cause)
	}
	return fmt.Errorf("line %d: %w", d.Line(), err)
}

// withoutQuotation is the decoder's message without the piece of the file that it quotes.
func withoutQuotation(err error) string {
	const quotation = ` ('(\\.[^']*|[^\\])'|"(\\.|[^"\\])*"|` + "`[^`]*`)"
	message := err.Error()
	if first := regexp.MustCompile(quotation).FindStringIndex(message); first != nil {
		return message[:first[0]] + message[first[1]:]
	}
	return message
}
