package cli

import "fmt"

// Limits far above any real switch. They keep time and memory linear in the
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

func (b *budget) spend(n int) bool {
	if b.steps -= n; b.steps < 0 {
		b.refuse("interface ranges repeat commands more than %d times", baseSteps)
	}
	return b.err == nil
}

func (b *budget) refuse(format string, limit int) {
	if b.err == nil {
		b.err = fmt.Errorf(format+", which is the limit", limit)
	}
}
