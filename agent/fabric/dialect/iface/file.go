// Package iface holds what the CLI dialects have in common
// above the lexer: interface blocks with their MTU, VLANs and channels, the
// reach of lines that were not understood, and the layout of written commands.
package iface

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/roce-host/roce-host/agent/fabric"
	"github.com/roce-host/roce-host/agent/fabric/dialect/cli"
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
func (f *File[Q]) Open(port cli.Port, l *cli.Line) *Interface[Q] {
	i := f.Interfaces.Open(port.Name)
	if i.Line == 0 {
		i.Port, i.Line = port, LineOf(l)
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
			*i = Interface[Q]{Link: Link{Port: port, Line: LineOf(l)}}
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

// Doubts has, for each step, the first line that leaves it undetermined.
type Doubts [stepBits]fabric.Line

const stepBits = 16

// Add leaves steps undetermined because of line.
func (d *Doubts) Add(steps fabric.Step, line fabric.Line) {
	for rest := uint16(steps); rest != 0; rest &= rest - 1 {
		if doubt := &d[bits.TrailingZeros16(rest)]; *doubt == 0 {
			*doubt = line
		}
	}
}

// Of returns the line that leaves one step undetermined, or 0.
func (d *Doubts) Of(step fabric.Step) fabric.Line { return d[bits.TrailingZeros16(uint16(step))] }

// Merge adds the doubts about something that is used.
func (d *Doubts) Merge(other *Doubts) {
	for bit, line := range other {
		if d[bit] == 0 {
			d[bit] = line
		}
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
			p.Forget(1<<bit, line)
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

// DoubtCurrent is Doubt for a line of a definition.
func (f *File[Q]) DoubtCurrent(steps fabric.Step, l *cli.Line) { f.Doubt(&f.Current.Doubts, steps, l) }

// DoubtAll is Doubt for a line that could affect any port.
func (f *File[Q]) DoubtAll(steps fabric.Step, l *cli.Line) { f.Doubt(&f.Doubts, steps, l) }

// Unclear adds "START ?" to a mode for each start, with what such a line could affect.
func Unclear[R any](m *cli.Mode[R], doubt func(R, fabric.Step, *cli.Line), steps fabric.Step, starts ...string) {
	for _, start := range starts {
		if start != "" {
			start += " "
		}
		m.On(start+"?", func(r R, l *cli.Line) { doubt(r, steps, l) })
	}
}

// An Object is what every named map or policy has.
type Object struct {
	Line   fabric.Line // of its first definition
	Doubts Doubts
}

func (o *Object) object() *Object { return o }

// object is a pointer to a struct that embeds Object.
type object[T any] interface {
	*T
	object() *Object
}

// Define follows a line that opens the named object, which becomes current, or, negated, deletes it.
func Define[T any, P object[T]](current **Object, table *cli.Table[T], name string, l *cli.Line) P {
	defined := P(table.Define(l, name))
	if defined != nil {
		*current = defined.object()
		(*current).Line = cmp.Or((*current).Line, LineOf(l))
	}
	return defined
}

// A Resolver follows the references of one port, or of one policy, and gathers their doubts.
type Resolver struct {
	Switch *fabric.Switch
	Doubts Doubts
}

// Follow returns the object that name refers to, or nil if there is none. A
// switch refuses to attach what is not defined, so the file is then a part of
// the configuration, and steps are undetermined.
func Follow[T any, P object[T]](r *Resolver, table *cli.Table[T], name Name, kind string, steps fabric.Step) P {
	if name.Value == "" {
		return nil
	}
	found := P(table.Get(name.Value))
	if found == nil {
		r.Switch.Warn(name.Line, "%s %.64s is used but not defined in this file", kind, name.Value)
		r.Doubts.Add(steps, name.Line)
		return nil
	}
	r.Doubts.Merge(&found.object().Doubts)
	return found
}

// Detach notes the command that takes a policy off a port.
func Detach(p *fabric.Port, steps fabric.Step, command string, name Name) {
	if name.Value != "" {
		p.Detach = append(slices.Grow(p.Detach, 2), fabric.Detachment{Steps: steps, Command: command, Name: name.Value})
	}
}

// A Memo keeps what has been worked out for one port, for the others with the same key.
type Memo[K comparable, V any] map[K]V

// Get returns the value of key, which build makes the first time.
func (m *Memo[K, V]) Get(key K, build func() V) V {
	value, ok := (*m)[key]
	if !ok {
		if *m == nil {
			*m = Memo[K, V]{}
		}
		value = build()
		(*m)[key] = value
	}
	return value
}

// Of is Get for a value that is made from the key alone.
func (m *Memo[K, V]) Of(key K, build func(K) V) V { return m.Get(key, func() V { return build(key) }) }
