package fabric

import (
	"slices"

	"github.com/roce-host/roce-host/dcb"
)

// A Treatment is something that a port does to some packets beside queuing them. A reader notes each one that it
// finds, whatever traffic it hits, since only the check knows which traffic is RoCE.
type Treatment struct {
	Action Action
	On     Traffic
	Line   Line
	// Rate is that of a policer or a shaper. Percent is the same as a share of the link, where it is given so.
	// Both are 0 if the rate could not be read, or is given in packets.
	Rate    Speed
	Percent uint8
	// DSCP is the one that a rewrite gives. It is undetermined if it could not be read.
	DSCP Fact[dcb.DSCP]
}

// An Action is what a Treatment does.
type Action string

// These are the actions.
const (
	Police  Action = "police"  // Packets above a rate are dropped, or marked down.
	Shape   Action = "shape"   // Packets are held back to a rate.
	Rewrite Action = "rewrite" // Packets leave with another DSCP.
	Drop    Action = "drop"    // An ACL or a filter drops the packets, or sends them elsewhere.
)

// Actions lists every action.
func Actions() []Action { return []Action{Police, Shape, Rewrite, Drop} }

// Traffic selects packets: all of them, or those that any of the lists names.
type Traffic struct {
	All     bool
	DSCPs   []dcb.DSCP
	PCPs    dcb.PrioritySet
	Classes []Class
	Queues  []Queue
	// Maybe says that the packets are hit only if they also meet a condition that the file cannot settle,
	// such as an address. The verdict is then unknown.
	Maybe bool
}

// Treat notes a treatment. Ports may share the list, so it is never changed in place.
func (p *Port) Treat(t Treatment) { p.Treatments = append(slices.Clip(p.Treatments), t) }
