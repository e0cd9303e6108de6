package iface

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// Doubts has, for each step, the first line that leaves it undetermined, or 0.
// The index is the number of the step's bit.
type Doubts [stepBits]fabric.Line

// stepBits is the width of a fabric.Step.
const stepBits = 16

// Add leaves steps undetermined because of line.
func (d *Doubts) Add(steps fabric.Step, line fabric.Line) {
	for bit := range bits.Len16(uint16(steps)) {
		if steps.Has(1<<bit) && d[bit] == 0 {
			d[bit] = line
		}
	}
}

// Of returns the line that leaves one step undetermined, or 0.
func (d *Doubts) Of(step fabric.Step) fabric.Line { return d[bits.TrailingZeros16(uint16(step))] }

// Merge adds the doubts about something that is used.
func (d *Doubts) Merge(other *Doubts) {
	for bit, line := range other {
		d[bit] = cmp.Or(d[bit], line)
	}
}

// And gives both sets of doubts.
func (d Doubts) And(other Doubts) Doubts {
	d.Merge(&other)
	return d
}

// First gives the line of one of the doubts, or 0 if there is none.
func (d Doubts) First() fabric.Line { return cmp.Or(d[:]...) }

// Apply makes the port forget what is in doubt.
func (d *Doubts) Apply(p *fabric.Port) {
	for bit, line := range d {
		if line != 0 {
			p.MarkUndetermined(1<<bit, line)
		}
	}
}

// Doubt reports a QoS or interface line as not understood, and notes what it could affect.
func (f *File[Q]) Doubt(about *Doubts, steps fabric.Step, l *cli.Line) {
	f.Switch.NotUnderstood(LineOf(l), l.Quote())
	about.Add(steps, LineOf(l))
}

// DoubtSelected is Doubt for a line of an interface block.
func (f *File[Q]) DoubtSelected(steps fabric.Step, l *cli.Line) {
	f.Switch.NotUnderstood(LineOf(l), l.Quote())
	for _, i := range f.Each(l) {
		i.Doubts.Add(steps, LineOf(l))
	}
}

// DoubtUnknown is DoubtSelected for a line that may be about anything, and so may hold a password.
// Only its first keyword is quoted.
func (f *File[Q]) DoubtUnknown(steps fabric.Step, l *cli.Line) {
	f.Switch.NotUnderstood(LineOf(l), l.Keyword())
	for _, i := range f.Each(l) {
		i.Doubts.Add(steps, LineOf(l))
		i.Unknown = cmp.Or(i.Unknown, LineOf(l))
	}
}

// DoubtCurrent is Doubt for a line of a definition.
func (f *File[Q]) DoubtCurrent(steps fabric.Step, l *cli.Line) { f.Doubt(&f.Current.Doubts, steps, l) }

// DoubtAll is Doubt for a line that could affect any port.
func (f *File[Q]) DoubtAll(steps fabric.Step, l *cli.Line) { f.Doubt(&f.Doubts, steps, l) }

// Unclear hands to doubt the lines of a mode that begin with one of starts and are not understood, with the steps
// that such a line could affect. An empty start stands for any line that is indented under the block.
func Unclear[R any](m *cli.Mode[R], doubt func(R, fabric.Step, *cli.Line), steps fabric.Step, starts ...string) {
	for _, start := range starts {
		m.On(strings.TrimSpace(start+" ?"), func(r R, l *cli.Line) { doubt(r, steps, l) })
	}
}

// Undefined warns that name refers to nothing, which leaves steps undetermined.
func (d *Doubts) Undefined(sw *fabric.Switch, name Name, kind string, steps fabric.Step) {
	word, _, _ := strings.Cut(name.Value, " ") // another line, with a secret, may have run into it
	sw.Warn(name.Line, "%s %.64s is used but not defined in this file", kind, word)
	d.Add(steps, name.Line)
}
