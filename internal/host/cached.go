package host

// A cached value is read once, until it is forgotten.
type cached[T any] struct {
	value T
	err   error
	known bool
}

func (c *cached[T]) get(read func() (T, error)) (T, error) {
	if !c.known {
		c.value, c.err = read()
		c.known = true
	}
	return c.value, c.err
}

func (c *cached[T]) forget() { c.known = false }
