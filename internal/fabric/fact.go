// Package fabric is one vendor-neutral model of a switch, and the check that
// follows a RoCE packet through it. The packages under dialect only translate
// into the model and out of it.
package fabric

// A Line is a line of a switch file, counted from 1, or a frame of a capture. 0 is none.
type Line int32

// Basis says how a fact is known.
type Basis uint8

// The bases are in order, from the weakest.
const (
	// Undetermined is not "off": the file does not settle it, and the check says unknown.
	Undetermined Basis = iota
	// Likely is a default that varies by release or was never confirmed. It
	// neither passes nor fails a check, and "switch show --json" leaves it out.
	Likely
	// Assumed is a sure default of the vendor's, or what a preset such as "roce enable" implies.
	Assumed
	// Stated is written in the file.
	Stated
)

// A Fact is a value and how it is known. The zero Fact is undetermined.
type Fact[T any] struct {
	Value T
	Basis Basis
	// Line is what a user would edit: the statement, or the preset or the head
	// of the map that implies the value, or the line that made it undetermined.
	// With none, findings point at the port.
	Line Line
}

// State returns a fact that line gives.
func State[T any](value T, line Line) Fact[T] { return Fact[T]{value, Stated, line} }

// Assume returns a sure default, with the line of the preset or map that implies it, or 0.
func Assume[T any](value T, line Line) Fact[T] { return Fact[T]{value, Assumed, line} }

// Guess returns a default that is likely but not sure.
func Guess[T any](value T) Fact[T] { return Fact[T]{Value: value, Basis: Likely} }

// Known reports whether the fact is sure.
func (f Fact[T]) Known() bool { return f.Basis >= Assumed }

// Or gives the better founded of two facts, and f if they are equal:
// port.Or(channel).Or(system).Or(Assume(...)).
func (f Fact[T]) Or(other Fact[T]) Fact[T] {
	if other.Basis > f.Basis {
		return other
	}
	return f
}

// Derive gives value the basis and the line of the fact that it follows from.
func Derive[T, U any](value T, from Fact[U]) Fact[T] { return Fact[T]{value, from.Basis, from.Line} }
