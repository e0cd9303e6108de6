package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"golang.org/x/term"

	"github.com/roce-host/roce-host/internal/text"
)

// A Printer writes text for an operator. Write errors surface at Flush.
type Printer struct {
	out    *bufio.Writer
	colour bool
}

// NewPrinter returns a Printer for w. It uses colour only on a terminal, and never under NO_COLOR.
func NewPrinter(w io.Writer) *Printer {
	file, isFile := w.(*os.File)
	wantsColour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &Printer{out: bufio.NewWriter(w), colour: isFile && term.IsTerminal(int(file.Fd())) && wantsColour}
}

// Flush ends the output.
func (p *Printer) Flush() error { return p.out.Flush() }

// Line prints one line, escaped.
func (p *Printer) Line(format string, args ...any) {
	p.raw(text.Escape(fmt.Sprintf(format, args...)))
}

// Heading prints one line in bold, escaped.
func (p *Printer) Heading(line string) { p.raw(p.paint(text.Escape(line), color.Bold)) }

// Table prints rows in aligned columns after indent, escaped. The last cell of a row does not widen its column.
func (p *Printer) Table(indent string, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row[:max(len(row)-1, 0)] {
			widths[column] = max(widths[column], utf8.RuneCountInString(text.Escape(cell)))
		}
	}
	for _, row := range rows {
		line := indent
		for column, cell := range row {
			line += fmt.Sprintf("%-*s  ", widths[column], text.Escape(cell))
		}
		p.raw(strings.TrimRight(line, " "))
	}
}

// raw prints a line that is escaped already.
func (p *Printer) raw(line string) { _, _ = p.out.WriteString(line + "\n") }

func (p *Printer) paint(s string, attributes ...color.Attribute) string {
	if !p.colour {
		return s
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(s)
}

// A Block is what there is to say of one port.
type Block struct {
	Port string
	Note string // It follows the port's name in the heading.
	Rows [][]string
}

// Blocks prints each block under its port's name, and those that are alike once.
func (p *Printer) Blocks(blocks []Block) {
	for _, alike := range text.GroupBy(blocks, func(b Block) string { return fmt.Sprint(b.Note, b.Rows) }) {
		var ports []string
		for _, b := range alike {
			ports = append(ports, b.Port)
		}
		p.Heading(strings.TrimSpace(text.Fold(ports) + "  " + alike[0].Note))
		p.Table("  ", alike[0].Rows)
		p.raw("")
	}
}
