// Package iface holds what the CLI dialects have in common
// above the lexer: interface blocks with their MTU, VLANs and channels, the
// reach of lines that were not understood, and the layout of written commands.
package iface

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A File is the part of a reader that is the same in each dialect. Q is the
// dialect's QoS settings of one interface. Its methods that take a line are handlers.
type File[Q any] struct {
	Switch     fabric.Switch
	Kinds      cli.Kinds
	Interfaces cli.Table[Interface[Q]]
	Selected   []*Interface[Q] // those of the open block
	Current    *Object         // the map or policy that the open block defines
	Doubts     Doubts          // about every port
}

// An Interface is a port, a channel or a VLAN as the file states it.
type Interface[Q any] struct {
	Link
	QoS Q
}

// Reset takes back all that the file has said of the interface.
func (i *Interface[Q]) Reset(l *cli.Line) {
	*i = Interface[Q]{Link: Link{InterfaceName: i.InterfaceName, Line: LineOf(l)}}
}

// A Name refers to a map or a policy, from the line that attaches it.
type Name = fabric.Fact[string]

// LineOf gives a line's number as the model has it.
func LineOf(l *cli.Line) fabric.Line { return fabric.Line(l.Number) }

// Stated is the fact that l gives.
func Stated[T any](value T, l *cli.Line) fabric.Fact[T] { return fabric.State(value, LineOf(l)) }

// Setting is the fact that l gives or, negated, takes back.
func Setting[T any](value T, l *cli.Line) fabric.Fact[T] {
	if l.No {
		return fabric.Fact[T]{Line: LineOf(l)}
	}
	return Stated(value, l)
}

// Default is what holds if no line elsewhere in the configuration says
// otherwise. That is sure only of a whole one, which names its host.
func Default[T any](s *fabric.Switch, value T) fabric.Fact[T] {
	if s.Hostname == "" {
		return fabric.Guess(value)
	}
	return fabric.Assume(value, 0)
}

// SetHostname takes <word>.
func (f *File[Q]) SetHostname(l *cli.Line) { f.Switch.Hostname = l.Args[0].Word }

// Open returns the record of a port that l names.
func (f *File[Q]) Open(port cli.InterfaceName, l *cli.Line) *Interface[Q] {
	i := f.Interfaces.Open(port.Name)
	if i.Line == 0 {
		i.InterfaceName, i.Line = port, LineOf(l)
	}
	return i
}

// Select takes <ports>. Negated, it resets them, and deletes those that can be deleted.
func (f *File[Q]) Select(l *cli.Line) {
	f.Selected = f.Selected[:0]
	for _, port := range l.Args[0].Ports {
		i := f.Open(port, l)
		switch {
		case !l.No:
			f.Selected = append(f.Selected, i)
		case port.Role == cli.Physical:
			i.Reset(l)
		default:
			f.Interfaces.Delete(port.Name)
		}
	}
}

// SelectOther takes "interface [range] <word> ...". Such a block is of no
// interest, unless it is a port's and could not be read: that may be any port.
func (f *File[Q]) SelectOther(l *cli.Line) {
	f.Selected = f.Selected[:0]
	if kind := f.Kinds.Of(l.Args[0].Word); kind != nil && (kind.Role == cli.Physical || kind.Role == cli.Aggregate) {
		f.Doubt(&f.Doubts, fabric.StepsPort, l)
	}
}

// SelectProfile takes the <word> that names a profile, whose block has an interface's commands.
func (f *File[Q]) SelectProfile(profiles *cli.Table[Interface[Q]], l *cli.Line) {
	f.Selected = f.Selected[:0]
	if profile := profiles.Define(l, l.Args[0].Word); profile != nil {
		f.Selected = append(f.Selected, profile)
	}
}

// Each returns the interfaces that l acts on.
func (f *File[Q]) Each(l *cli.Line) []*Interface[Q] {
	if !l.Spend(len(f.Selected)) {
		return nil
	}
	return f.Selected
}

// A selector is a reader that embeds File[Q].
type selector[Q any] interface {
	Each(*cli.Line) []*Interface[Q]
}

// Set adds a command that changes the QoS settings of each selected interface.
func Set[R selector[Q], Q any](m *cli.Mode[R], pattern string, change func(*Q, *cli.Line)) {
	m.On(pattern, func(r R, l *cli.Line) {
		for _, i := range r.Each(l) {
			change(&i.QoS, l)
		}
	})
}
