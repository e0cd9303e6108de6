package fabric

import "iter"

// A Table holds what a file defines by name, in the order of first mention.
// The zero value is empty.
type Table[T any] struct {
	byName map[string]*T
	order  []tableEntry[T]
}

type tableEntry[T any] struct {
	name  string
	value *T
}

// Open returns the entry of that name, which a later block amends, or a new zero one.
func (t *Table[T]) Open(name string) *T {
	value := t.byName[name]
	if value == nil {
		if t.byName == nil {
			t.byName = map[string]*T{}
		}
		value = new(T)
		t.byName[name] = value
		t.order = append(t.order, tableEntry[T]{name, value})
	}
	return value
}

// Get returns the entry of that name, or nil.
func (t *Table[T]) Get(name string) *T { return t.byName[name] }

// Delete removes the entry of that name.
func (t *Table[T]) Delete(name string) { delete(t.byName, name) }

// Len is the number of entries.
func (t *Table[T]) Len() int { return len(t.byName) }

// All yields the entries with their names.
func (t *Table[T]) All() iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for _, e := range t.order {
			if t.byName[e.name] == e.value && !yield(e.name, e.value) {
				return
			}
		}
	}
}
