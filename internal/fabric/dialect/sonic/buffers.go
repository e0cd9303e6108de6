package sonic

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
)

// priorityGroups is what BUFFER_PG says of one port. A group that it leaves out is in neither set.
type priorityGroups struct {
	lossless, lossy dcb.PrioritySet
	losslessLine    fabric.Line // the last entry that gives a lossless profile
	lossyLine       fabric.Line // the last entry that gives a lossy profile to a priority with PFC
}

// readBuffers judges headroom only where the file settles it. In the traditional
// model, buffermgrd gives a lossless priority group its profile at run time.
func (r *reader) readBuffers() {
	dynamic := r.db.table(tableMetadata).Get("localhost").get("buffer_model").value == "dynamic"
	remapped := len(r.db.entries[tablePauseGroup]) > 0 // Group n may then not be that of priority n.
	for name, groups := range r.priorityGroups().All() {
		port := r.ports.Get(name)
		switch pfc := port.PFC.Value; {
		case remapped || port.Pauses == nil:
		case dynamic || pfc&^groups.lossless == 0:
			port.Headroom = fabric.State(groups.lossless, cmp.Or(groups.lossyLine, groups.losslessLine))
		case pfc&groups.lossy != 0:
			port.Headroom = fabric.State(pfc&^groups.lossy, groups.lossyLine)
		}
	}
}

// priorityGroups reads BUFFER_PG, by the name of each port.
func (r *reader) priorityGroups() *fabric.Table[priorityGroups] {
	// The dynamic model computes a lossless profile for a group that names none.
	isLossless := map[string]bool{"NULL": true, "": true}
	for name, profile := range r.db.table(tableBufferProfile).All() {
		isLossless[name] = profile.get("xoff").present() || profile.get("headroom_type").value == "dynamic"
	}
	byPort := new(fabric.Table[priorityGroups])
	r.eachRange(tableBufferGroup, func(key rangeKey, e entry) {
		lossless, defined := isLossless[e.get("profile").reference()]
		var set dcb.PrioritySet
		for group := range key.below(dcb.NumPriorities).All() {
			set |= dcb.SetOf(dcb.Priority(group))
		}
		for name := range strings.SplitSeq(key.ports, ",") {
			switch port := r.ports.Get(name); {
			case port == nil || !defined:
			case lossless:
				byPort.Open(name).makeLossless(set, e.line)
			default:
				byPort.Open(name).makeLossy(set, port.PFC.Value, e.line)
			}
		}
	})
	return byPort
}

func (g *priorityGroups) makeLossless(set dcb.PrioritySet, line fabric.Line) {
	g.lossless, g.lossy = g.lossless|set, g.lossy&^set
	g.losslessLine = line
}

func (g *priorityGroups) makeLossy(set, pfc dcb.PrioritySet, line fabric.Line) {
	g.lossless, g.lossy = g.lossless&^set, g.lossy|set
	if set&pfc != 0 {
		g.lossyLine = line
	}
}
