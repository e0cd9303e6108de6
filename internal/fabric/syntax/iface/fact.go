package iface

import (
	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Name refers to a map or a policy, from the line that attaches it.
type Name = fabric.Fact[string]

// LineOf gives a line's number as the model has it.
func LineOf(l *cli.Line) fabric.Line { return fabric.Line(l.Number) }

// Stated returns the fact that l gives.
func Stated[T any](value T, l *cli.Line) fabric.Fact[T] { return fabric.State(value, LineOf(l)) }

// Setting returns the fact that l gives or, negated, takes back.
func Setting[T any](value T, l *cli.Line) fabric.Fact[T] {
	if l.No {
		return fabric.Fact[T]{Line: LineOf(l)}
	}
	return Stated(value, l)
}

// Default returns what holds if no line elsewhere in the configuration says
// otherwise. That is sure only of a whole configuration, which names its host.
func Default[T any](s *fabric.Switch, value T) fabric.Fact[T] {
	if s.Hostname == "" {
		return fabric.Guess(value)
	}
	return fabric.Assume(value, 0)
}

// Amend adds a line's list to a set or, negated, takes it out; a negation without a list empties the set.
func Amend(set, list cli.Set, l *cli.Line) cli.Set {
	switch {
	case !l.No:
		return set | list
	case list == 0:
		return 0
	}
	return set &^ list
}

// Assign sets the entries of a table that a list names.
func Assign[T any](table []T, list cli.Set, entry T) {
	for n := range list.All() {
		table[n] = entry
	}
}

// Priorities converts a list of numbers from 0 to 7.
func Priorities(list cli.Set) dcb.PrioritySet { return dcb.PrioritySet(list) }
