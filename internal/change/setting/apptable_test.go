package setting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/roce-host/roce-host/dcb"
)

func randomTable(random *rand.Rand) (table appTable) {
	for d := range dcb.DSCP(4) {
		if random.IntN(2) == 0 {
			table = append(table, dcb.DSCPApp(d, dcb.Priority(random.IntN(3))))
		}
	}
	return table
}

// An empty table turns DSCP trust off, and on ice wipes ETS and PFC.
func TestEditsReachTheTableWithoutEmptyingIt(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		have, want := randomTable(random), randomTable(random)
		checkEdits(t, have, want, random.IntN(2) == 0)
	}
}

func checkEdits(t *testing.T, have, want appTable, replaces bool) {
	onlyEntryMoves := !replaces && len(have) == 1 && len(want) == 1 && have[0].Protocol == want[0].Protocol
	mayEmpty := len(want) == 0 || onlyEntryMoves
	table := slices.Clone(have)
	for _, edit := range appEdits(have, want, replaces) {
		for _, app := range edit.entries {
			occupied := !replaces && len(table.of(app)) > 0
			if edit.add == slices.Contains(table, app) || edit.add && occupied {
				t.Fatalf("%v to %v: the driver would refuse %v on %v", have, want, edit, table)
			}
			table = edited(table, app, edit.add)
			if len(table) == 0 && !mayEmpty {
				t.Fatalf("%v to %v passes through an empty table", have, want)
			}
		}
	}
	if !table.equal(want) {
		t.Fatalf("%v to %v ends at %v", have, want, table)
	}
}

// edited returns the table after one entry has been added or deleted.
func edited(table appTable, app dcb.App, add bool) appTable {
	table = slices.DeleteFunc(table, func(a dcb.App) bool { return a.Protocol == app.Protocol })
	if add {
		table = append(table, app)
		slices.SortFunc(table, byProtocol)
	}
	return table
}
