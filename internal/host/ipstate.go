package host

import (
	"fmt"
	"slices"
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
		state.Links = append(state.Links, SavedLink{
			Index: link.Index, Name: link.Name, KeepDown: risesWithPort && !link.Up, HadCarrier: link.HasCarrier,
		})
	}
	entries, err := p.Host.readEntries(links, queriesAtRisk)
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
	for i := 0; i < len(links); i++ {
		lower := links[i]
		for _, upper := range p.Host.Links {
			if upper.dependsOn(lower) && !slices.Contains(links, upper) {
				links = append(links, upper)
			}
		}
	}
	return links
}
