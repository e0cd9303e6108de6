package setting

import (
	"cmp"
	"errors"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
)

// An appTable is some of a port's APP entries, in order of protocol. Where a
// protocol has several, the oldest comes first.
type appTable []dcb.App

func byProtocol(a, b dcb.App) int {
	return (int(a.Selector)-int(b.Selector))<<16 + int(a.Protocol) - int(b.Protocol)
}

func readApps(port *host.Port, keep func(dcb.App) bool) (appTable, error) {
	listed, err := readDCB(port, func(s dcb.State) *[]dcb.App { return &s.Apps })
	table := make(appTable, 0, len(listed))
	for _, app := range slices.Backward(listed) {
		if keep(app) {
			table = append(table, app)
		}
	}
	slices.SortStableFunc(table, byProtocol)
	return table, err
}

func (t appTable) equal(other appTable) bool { return slices.Equal(t, other) }

// of gives the entries for the same protocol as app.
func (t appTable) of(app dcb.App) appTable {
	// In a full DSCP table each entry is at its own index.
	first := int(app.Protocol)
	if first >= len(t) || byProtocol(t[first], app) != 0 || first > 0 && byProtocol(t[first-1], app) == 0 {
		first, _ = slices.BinarySearchFunc(t, app, byProtocol)
	}
	end := first
	for end < len(t) && byProtocol(t[end], app) == 0 {
		end++
	}
	return t[first:end]
}

// doubtApps distrusts entries that the kernel goes on listing after a failed write or a firmware reset.
func doubtApps(k key[appTable]) func(*planner, appTable) string {
	return func(p *planner, have appTable) string {
		if len(have) == 0 {
			return ""
		}
		return cmp.Or(p.doubts[finding.ID(k)], doubtIfBlank(p))
	}
}

// An appEdit is one message's worth of additions or deletions.
type appEdit struct {
	add     bool
	entries []dcb.App
}

// appEdits leads from have to want without emptying the table on the way, if
// that can be helped: an empty DSCP table turns trust off.
func appEdits(have, want appTable, addReplaces bool) []appEdit {
	var fresh, stale, again []dcb.App
	for _, app := range want {
		switch old := have.of(app); {
		case old.equal(want.of(app)):
		case len(old) == 0 || addReplaces:
			fresh = append(fresh, app)
		default:
			again = append(again, app)
		}
	}
	// All of a protocol's entries go: on bnxt_en, deleting any of them clears its mapping.
	for _, app := range have {
		if wanted := want.of(app); !wanted.equal(have.of(app)) && (len(wanted) == 0 || !addReplaces) {
			stale = append(stale, app)
		}
	}
	edits := []appEdit{{true, fresh}, {false, stale}, {true, again}}
	if len(fresh) == 0 && len(stale) == len(have) && len(again) > 0 {
		first := again[0]
		others := func(all []dcb.App) []dcb.App {
			return slices.DeleteFunc(slices.Clone(all), func(a dcb.App) bool { return byProtocol(a, first) == 0 })
		}
		edits = []appEdit{{false, have.of(first)}, {true, want.of(first)}, {false, others(stale)}, {true, others(again)}}
	}
	return slices.DeleteFunc(edits, func(e appEdit) bool { return len(e.entries) == 0 })
}

func countEntries(edits []appEdit) (n int) {
	for _, edit := range edits {
		n += len(edit.entries)
	}
	return n
}

// writeApps sends each edit as one message, unless the driver reports success
// with a status at which the kernel would stop.
func writeApps(port *host.Port, edits []appEdit) func() error {
	return func() error {
		rules := port.Rules.DSCP
		for _, edit := range edits {
			size := len(edit.entries)
			if rules.DeletedOK != 0 {
				size = 1
			}
			for entries := range slices.Chunk(edit.entries, size) {
				err := port.WriteDCB(func(c host.DCB, name string) error {
					if edit.add {
						return c.AddApps(name, entries...)
					}
					return c.DeleteApps(name, entries...)
				})
				if refused, ok := errors.AsType[*dcb.RefusedError](err); err != nil && (!ok || edit.add || refused.Status != rules.DeletedOK) {
					return err
				}
			}
		}
		return nil
	}
}

func entryResets(p *planner, edits []appEdit) int {
	return p.resets(driver.ChangeAppEntry) * countEntries(edits)
}
