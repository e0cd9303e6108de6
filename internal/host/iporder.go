package host

import (
	"cmp"
	"slices"

	"github.com/roce-host/roce-host/internal/text"
)

// inOrderOfAdding puts each entry after those that it needs, and so that the kernel ends with its present order.
func (h *Host) inOrderOfAdding(entries []ipEntry) (saved []SavedEntry, err error) {
	ranks, err := h.rankRoutes(entries)
	if err != nil {
		return nil, err
	}
	turns := map[string]int{}
	for i, e := range entries {
		turns[e.identity()] = ranks[e.identity()].turn
		if e.kind == EntryAddress {
			// The kernel puts a new address before the older ones, and prefers the first as a source.
			turns[e.identity()] = -i
		}
	}
	slices.SortStableFunc(entries, func(a, b ipEntry) int {
		return cmp.Or(cmp.Compare(a.stage(), b.stage()), cmp.Compare(turns[a.identity()], turns[b.identity()]))
	})
	for _, e := range entries {
		saved = append(saved, SavedEntry{e.kind, e.link, e.message, ranks[e.identity()].first})
	}
	return saved, nil
}

// A stage is an entry's turn in a restore. An entry may need those of earlier stages.
type stage int

const (
	stageAddress stage = iota
	stageNeighbour
	stageDirectRoute
	stageNexthop
	stageGroup
	stageOtherRoute
)

func (e ipEntry) stage() stage {
	switch e.kind {
	case EntryAddress:
		return stageAddress
	case EntryNeighbour, EntryProxy:
		return stageNeighbour
	case EntryNexthop:
		return stageNexthop
	case EntryGroup:
		return stageGroup
	}
	if e.nexthop != 0 || slices.ContainsFunc(e.hops, func(h hop) bool { return h.gateway.IsValid() }) {
		return stageOtherRoute
	}
	return stageDirectRoute
}

// A routeRank says how to add a route so that it regains its place among those with the same key.
type routeRank struct {
	first bool // The route goes before those that are there.
	turn  int  // Lower turns are added earlier.
}

// rankRoutes ranks the IPv4 routes among entries, by their identity. Of the routes with one key the kernel uses
// the first, so their order matters, and only a dump of all links' static routes shows it.
func (h *Host) rankRoutes(entries []ipEntry) (map[string]routeRank, error) {
	own := map[string]bool{}
	for _, e := range entries {
		if e.kind == EntryRoute && e.route.to.Addr().Is4() {
			own[e.identity()] = true
		}
	}
	if len(own) == 0 {
		return nil, nil
	}
	ranks := map[string]routeRank{}
	for _, protocol := range staticProtocols {
		all, err := h.dumpEntries(EntryQuery{Kind: EntryRoute, Protocol: protocol})
		if err != nil {
			return nil, err
		}
		for _, rivals := range text.GroupBy(all, ipEntry.slot) {
			firstForeign := slices.IndexFunc(rivals, func(e ipEntry) bool { return !own[e.identity()] })
			for i, route := range rivals {
				switch {
				case i < firstForeign:
					ranks[route.identity()] = routeRank{first: true, turn: -i}
				case own[route.identity()]:
					ranks[route.identity()] = routeRank{turn: i}
				}
			}
		}
	}
	return ranks, nil
}
