package host

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A NIC's link can take this long to train, and duplicate address detection starts only after that.
	restorePatience = 15 * time.Second
	restoreInterval = 100 * time.Millisecond
)

// RestoreIPState adds what is missing of s, and takes down again the links that were down. It returns how many
// changes it made. It passes over links that are gone, and over entries whose place another has since taken.
//
// It overwrites only two things: a neighbour that ARP or NDP has learned where a permanent one belongs, and
// a nexthop group from which the kernel has removed members, which it extends again.
//
// It waits up to 15 s, but only for the carrier that nexthop objects and proxy entries need, or for a route's
// source address to pass duplicate address detection. The error names each entry that is still missing.
func (h *Host) RestoreIPState(s IPState) (restored int, err error) {
	if s.Empty() {
		return 0, nil
	}
	r := &restorer{host: h, state: s}
	lastingErr := errors.Join(r.decode(), r.takeLinksDown())
	deadline := time.Now().Add(restorePatience)
	for {
		before := r.restored
		mayChange, missing := r.addMissing()
		// An entry that was refused may have lacked one that was added after it.
		worthRepeating := missing != nil && r.restored > before
		finished := !mayChange && !worthRepeating
		if finished || time.Now().After(deadline) {
			return r.restored, errors.Join(lastingErr, missing)
		}
		if !worthRepeating {
			time.Sleep(restoreInterval)
		}
	}
}

// A restorer is one call of RestoreIPState.
type restorer struct {
	host     *Host
	state    IPState
	wanted   []wantedEntry
	restored int
}

// A wantedEntry is a SavedEntry that has been decoded.
type wantedEntry struct {
	ipEntry
	first bool
}

// decode fills wanted. It goes on past an entry that is damaged, and names it in the error.
func (r *restorer) decode() (damaged error) {
	for _, saved := range r.state.Entries {
		entries, err := decodeEntries(saved.Kind, saved.Message)
		if err == nil && len(entries) == 0 {
			err = fmt.Errorf("the %s message is not for IPv4 or IPv6", saved.Kind)
		}
		if err != nil {
			err = fmt.Errorf("an entry saved for %s is unusable: %w", r.nameOf(saved.Link), err)
			damaged = errors.Join(damaged, err)
		}
		for _, e := range entries {
			e.link = saved.Link
			r.wanted = append(r.wanted, wantedEntry{e, saved.First})
		}
	}
	return damaged
}

func (r *restorer) nameOf(index int) string {
	if link := r.host.Link(index); link != nil {
		return link.Name
	}
	if i := slices.IndexFunc(r.state.Links, func(l SavedLink) bool { return l.Index == index }); i >= 0 {
		return r.state.Links[i].Name
	}
	return fmt.Sprint("if", index)
}

// takeLinksDown comes before all else, since it flushes addresses and neighbours that a down link may have had.
func (r *restorer) takeLinksDown() (failures error) {
	for _, saved := range r.state.Links {
		if !saved.KeepDown {
			continue
		}
		if err := r.takeDown(saved.Index); err != nil {
			err = fmt.Errorf("link %s was not set down again: %w", r.nameOf(saved.Index), err)
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

func (r *restorer) takeDown(index int) error {
	link, err := r.host.rereadLink(index)
	if err != nil || link == nil || !link.Up {
		return err
	}
	if err := r.host.Kernel.Links.SetDown(index); err != nil {
		return err
	}
	r.restored++
	return nil
}

// addMissing tries once to add each entry that is missing. mayChange says that a later try may find things changed.
func (r *restorer) addMissing() (mayChange bool, missing error) {
	if len(r.wanted) == 0 {
		return false, nil
	}
	now, err := r.readPresent()
	if err != nil {
		for _, e := range r.wanted {
			missing = errors.Join(missing, fmt.Errorf("%s may be missing", e.describe(r.nameOf)))
		}
		return false, errors.Join(err, missing)
	}
	var failures []error
	for _, e := range r.wanted {
		if now.links[e.link] == nil {
			continue
		}
		// The kernel flushes these when it handles a loss of carrier, which can be a second after the loss.
		if e.kind == EntryNexthop || e.kind == EntryProxy {
			mayChange = mayChange || now.awaitsCarrier
		}
		if err := r.add(e, now); err != nil {
			failures = append(failures, fmt.Errorf("%s was not restored: %w", e.describe(r.nameOf), err))
			mayChange = mayChange || now.mayAcceptLater(e.ipEntry, err)
		}
	}
	return mayChange, errors.Join(failures...)
}

// add adds an entry, unless it or another is in its place.
func (r *restorer) add(e wantedEntry, now *presentState) error {
	if group, exists := now.groups[e.nexthop]; exists && e.kind == EntryGroup {
		return r.extendGroup(group, e.members)
	}
	if now.identities[e.identity()] || now.takenSlots[e.slot()] {
		return nil
	}
	return r.write(e.kind, e.addMode(), e.message)
}

func (e wantedEntry) addMode() AddMode {
	switch {
	case e.kind == EntryNeighbour:
		return AddOrUpdate // Traffic has often made the kernel learn the neighbour already.
	case e.kind == EntryRoute && e.first:
		return AddFirst
	case e.kind == EntryRoute:
		return AddLast
	default:
		return AddExclusive
	}
}

// extendGroup gives a group that also spans other links the members back that it lost with the port.
func (r *restorer) extendGroup(group ipEntry, saved []groupMember) error {
	if slices.ContainsFunc(group.members, func(m groupMember) bool { return !slices.Contains(saved, m) }) {
		return nil // Somebody has redefined the group.
	}
	members := slices.DeleteFunc(slices.Clone(saved), func(m groupMember) bool {
		return !slices.Contains(group.members, m) && !r.wantsNexthop(m.id())
	})
	if len(members) == len(group.members) {
		return nil
	}
	return r.write(EntryGroup, AddOrUpdate, group.messageWithMembers(members))
}

func (r *restorer) wantsNexthop(id nexthopID) bool {
	return slices.ContainsFunc(r.wanted, func(e wantedEntry) bool { return e.kind == EntryNexthop && e.nexthop == id })
}

func (r *restorer) write(kind EntryKind, mode AddMode, message []byte) error {
	err := r.host.Kernel.Links.AddEntry(kind, mode, message)
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	if err == nil {
		r.restored++
	}
	return err
}
