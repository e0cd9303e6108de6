package host

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// A presentState is what the kernel has now on the links of an IPState.
type presentState struct {
	links      map[int]*Link   // the saved links that still exist, by index
	identities map[string]bool // the identity of each entry that is there
	takenSlots map[string]bool // the slots with an entry that somebody has added since the state was saved
	groups     map[nexthopID]ipEntry
	addresses  map[netip.Addr]ipEntry
	// awaitsCarrier says that a link which had carrier is up without it.
	awaitsCarrier bool
}

func (r *restorer) readPresent() (*presentState, error) {
	now := &presentState{
		links: map[int]*Link{}, identities: map[string]bool{}, takenSlots: map[string]bool{},
		groups: map[nexthopID]ipEntry{}, addresses: map[netip.Addr]ipEntry{},
	}
	var links []*Link
	for _, saved := range r.state.Links {
		link, err := r.host.rereadLink(saved.Index)
		if err != nil {
			return nil, err
		}
		if link != nil {
			links = append(links, link)
			now.links[link.Index] = link
			lostCarrier := saved.HadCarrier && link.Up && !link.HasCarrier
			now.awaitsCarrier = now.awaitsCarrier || lostCarrier
		}
	}
	entries, err := r.host.readEntries(links, allQueries)
	if err != nil {
		return nil, err
	}
	now.noteEntries(entries, r.wanted)
	if !slices.ContainsFunc(r.wanted, func(e wantedEntry) bool { return e.kind == EntryGroup }) {
		return now, nil
	}
	groups, err := r.host.dumpEntries(EntryQuery{Kind: EntryGroup})
	for _, group := range groups {
		now.groups[group.nexthop] = group
	}
	return now, err
}

func (now *presentState) noteEntries(entries []ipEntry, wanted []wantedEntry) {
	saved := map[string]bool{}
	for _, e := range wanted {
		saved[e.identity()] = true
	}
	for _, e := range entries {
		now.identities[e.identity()] = true
		if !saved[e.identity()] {
			now.takenSlots[e.slot()] = true
		}
		if e.kind == EntryAddress {
			now.addresses[e.address] = e
		}
	}
}

// mayAcceptLater reports whether waiting can end the kernel's refusal of an entry.
func (now *presentState) mayAcceptLater(e ipEntry, refusal error) bool {
	if !now.links[e.link].Up {
		return false
	}
	if e.kind == EntryNexthop {
		return errors.Is(refusal, unix.ENETDOWN)
	}
	if e.kind != EntryRoute || !e.address.Is6() {
		return false
	}
	// The kernel makes its own link-local address only once the link has carrier.
	source, exists := now.addresses[e.address]
	return source.tentative || !exists && e.address.IsLinkLocalUnicast()
}
