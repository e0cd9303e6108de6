package host

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// rereadLink asks the kernel for a link afresh. It gives nil for one that is gone.
func (h *Host) rereadLink(index int) (*Link, error) {
	if h.Link(index) == nil {
		return nil, nil
	}
	link, err := h.Kernel.Links.Get(index)
	if errors.Is(err, unix.ENODEV) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", h.Link(index).Name, err)
	}
	return link, nil
}

// readEntries lists what the links have of the kinds that queriesFor asks about.
func (h *Host) readEntries(links []*Link, queriesFor func(*Link) []EntryQuery) (all []ipEntry, err error) {
	seen := map[string]bool{} // A multipath route is in the dump of each of its links.
	for _, link := range links {
		entries, err := h.entriesOf(link, queriesFor(link))
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e ipEntry) bool { return seen[e.identity()] })
		for _, e := range entries {
			seen[e.identity()] = true
		}
		all = append(all, entries...)
	}
	return all, nil
}

// allQueries asks about a link's IPv6 addresses, lasting neighbours, nexthop objects and static routes.
func allQueries(link *Link) []EntryQuery {
	queries := append(addressQueries(link), EntryQuery{Kind: EntryNexthop, Link: link.Index})
	for _, protocol := range staticProtocols {
		queries = append(queries, EntryQuery{Kind: EntryRoute, Link: link.Index, Protocol: protocol})
	}
	return queries
}

// addressQueries asks about a link's own addresses and those of its neighbours.
func addressQueries(link *Link) []EntryQuery {
	return []EntryQuery{
		{Kind: EntryAddress, Link: link.Index},
		{Kind: EntryNeighbour, Link: link.Index},
		{Kind: EntryProxy, Link: link.Index},
	}
}

// queriesAtRisk asks about what a reset can take from a link. One that is down has no routes or nexthops to lose.
func queriesAtRisk(link *Link) []EntryQuery {
	if !link.Up {
		return addressQueries(link)
	}
	return allQueries(link)
}

func (h *Host) entriesOf(link *Link, queries []EntryQuery) (all []ipEntry, err error) {
	for _, query := range queries {
		entries, err := h.dumpEntries(query)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	for i, e := range all {
		if e.kind == EntryAddress && e.static && h.generatesAddress(link, e.address) {
			all[i].static = false
		}
	}
	return all, nil
}

// groupsOf lists the nexthop groups that have a static nexthop of entries as a member.
func (h *Host) groupsOf(entries []ipEntry) (groups []ipEntry, err error) {
	linkOf := map[nexthopID]int{}
	for _, e := range entries {
		if e.kind == EntryNexthop && e.static {
			linkOf[e.nexthop] = e.link
		}
	}
	if len(linkOf) == 0 {
		return nil, nil
	}
	all, err := h.dumpEntries(EntryQuery{Kind: EntryGroup})
	for _, group := range all {
		if i := slices.IndexFunc(group.members, func(m groupMember) bool { return linkOf[m.id()] != 0 }); i >= 0 {
			group.link = linkOf[group.members[i].id()]
			groups = append(groups, group)
		}
	}
	return groups, err
}

// dumpEntries lists the entries that the query selects, without the neighbours that the kernel has learned.
func (h *Host) dumpEntries(query EntryQuery) (all []ipEntry, err error) {
	err = h.Kernel.Links.DumpEntries(query, func(message []byte) error {
		entries, err := decodeEntries(query.Kind, message)
		for _, e := range entries {
			if query.selects(e) && !e.learned {
				e.link = query.Link
				all = append(all, e)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the %s table: %w", query.Kind, err)
	}
	return all, nil
}

// selects repeats the kernel's filter, which lets all hops of an IPv6 multipath route through, and which
// kernels without strict checking ignore. Only the kernel knows the links of a route's nexthop object.
func (q EntryQuery) selects(e ipEntry) bool {
	if q.Protocol != 0 && e.route.protocol != q.Protocol {
		return false
	}
	usesNexthopObject := e.kind == EntryRoute && e.nexthop != 0
	return q.Link == 0 || e.leavesBy(q.Link) || usesNexthopObject
}
