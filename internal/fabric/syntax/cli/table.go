package cli

import "github.com/roce-host/roce-host/internal/fabric"

// A Table holds the named things of one kind, such as class maps, that commands define and delete.
type Table[T any] struct{ fabric.Table[T] }

// Define follows a line that opens a definition or, negated, deletes it. It
// returns the entry, or nil for a deletion.
func (t *Table[T]) Define(l *Line, name string) *T {
	if l.No {
		t.Delete(name)
		return nil
	}
	if t.Len() > maxDefinitions {
		l.scanner.budget.refuse("the file has more than %d definitions of one kind", maxDefinitions)
	}
	return t.Open(name)
}
