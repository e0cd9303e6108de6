package iface

// A Memo keeps what has been worked out for one port, for the others with the same key.
// The zero value is empty.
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
