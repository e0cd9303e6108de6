package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/text"
)

// An IPState is the hand-made IP configuration that a port loses when its driver closes and reopens the netdev.
// It is stored as JSON, and holds until the next boot, since it knows links by their index.
type IPState struct {
	Links   []SavedLink  `json:"links,omitempty"`
	Entries []SavedEntry `json:"entries,omitempty"` // in the order in which to add them
}

// A SavedLink is a port, or a netdev that depends on it.
type SavedLink struct {
	Index int    `json:"index"`
	Name  string `json:"name"`
	// KeepDown says that the link was administratively down, and that reopening the port would bring it up.
	KeepDown   bool `json:"keep_down,omitempty"`
	HadCarrier bool `json:"had_carrier,omitempty"`
}

// A SavedEntry is an address, a neighbour, a nexthop object or a route.
type SavedEntry struct {
	Kind    EntryKind `json:"kind"`
	Link    int       `json:"link"`
	Message []byte    `json:"message"` // the rtnetlink payload that adds it, a format that the kernel keeps stable
	// First says that an IPv4 route won over another link's route with the same destination and metric.
	First bool `json:"first,omitempty"`
}

// Empty reports whether there is nothing to put back.
func (s IPState) Empty() bool {
	return len(s.Entries) == 0 && !slices.ContainsFunc(s.Links, func(l SavedLink) bool { return l.KeepDown })
}

// IPState reads the static routes, nexthop objects, IPv6 addresses and neighbours of the port and of the netdevs
// that depend on it, and notes which links are down. It leaves out what the kernel or a daemon will put back.
func (p *Port) IPState() (IPState, error) {
	state, err := p.readIPState()
	if err != nil {
		return IPState{}, fmt.Errorf("read the IP configuration of %s: %w", p.Name, err)
	}
	return state, nil
}

func (p *Port) readIPState() (state IPState, err error) {
	var links []*Link
	for _, scanned := range p.dependentLinks() {
		link, err := p.Host.rereadLink(scanned.Index)
		if err != nil {
			return state, err
		}
		if link == nil {
			continue
		}
		links = append(links, link)
		risesWithPort := link.Index == p.Index || link.Kind == KindVLAN
		state.Links = append(state.Links, SavedLink{link.Index, link.Name, risesWithPort && !link.Up, link.HasCarrier})
	}
	entries, err := p.Host.readEntries(links)
	if err != nil {
		return state, err
	}
	groups, err := p.Host.groupsOf(entries)
	if err != nil {
		return state, err
	}
	entries = slices.DeleteFunc(append(entries, groups...), func(e ipEntry) bool { return !e.static })
	state.Entries, err = p.Host.inOrderOfAdding(entries)
	return state, err
}

// dependentLinks lists the port, and then each netdev that goes down or loses its carrier with it:
// its bond or bridge, and the VLANs and macvlans on any of these.
func (p *Port) dependentLinks() []*Link {
	links := []*Link{p.Link}
	seen := map[int]bool{p.Index: true}
	for i := 0; i < len(links); i++ {
		lower := links[i]
		for _, upper := range p.Host.Links {
			isAbove := upper.Parent == lower.Index || upper.Index == lower.Master && upper.Kind != KindVRF
			if isAbove && !seen[upper.Index] {
				seen[upper.Index] = true
				links = append(links, upper)
			}
		}
	}
	return links
}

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
	first bool // it goes before the routes that are there
	turn  int  // lower turns are added earlier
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
