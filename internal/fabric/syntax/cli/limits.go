package cli

import "fmt"

// These limits are far above any real switch. They keep time and memory linear in the
// size of a file, however many ranges it holds.
const (
	maxWords       = 4200    // of one line: every VLAN, one by one
	maxDefinitions = 16384   // maps, or policies, of one kind
	baseSteps      = 1 << 21 // commands times the interfaces they act on, besides one for each byte
)

// A budget is what is left of a file's limits. The first excess ends the reading.
type budget struct {
	steps int
	err   error
}

// spend counts steps of work, and reports whether the file is still within its limits.
func (b *budget) spend(steps int) bool {
	b.steps -= steps
	if b.steps < 0 {
		b.refuse("interface ranges repeat commands more than %d times", baseSteps)
	}
	return b.err == nil
}

// refuse notes that the file has passed a limit, unless it has passed one before.
func (b *budget) refuse(format string, limit int) {
	if b.err == nil {
		b.err = fmt.Errorf(format+", which is the limit", limit)
	}
}
