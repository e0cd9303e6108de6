package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

const keyETS key[dcb.ETS] = "ets"

func etsSetting() definition {
	return &setting[dcb.ETS]{
		key: keyETS,
		traits: traits{
			name: "ETS", policy: "ets", scope: onPF, object: driver.ObjectETS, dcb: true,
			asked: func(g *policy.Group) bool { return g.ETS != nil }, needed: losslessOrGiven("ets"),
		},
		read:   readETS,
		show:   func(ets dcb.ETS) string { return showSchedule(ets.Schedule) },
		same:   func(a, b dcb.ETS) bool { return effective(a.Schedule) == effective(b.Schedule) },
		want:   wantETS,
		change: changeETS,
		adopt:  adoptETS,
	}
}

func readETS(port *host.Port) (dcb.ETS, error) {
	return readDCB(port, func(s dcb.State) *dcb.ETS { return s.ETS })
}

// effective drops the bandwidth of classes that do not share it: drivers read it back as they please.
func effective(s dcb.Schedule) dcb.Schedule {
	for class, tsa := range s.TSA {
		if tsa != dcb.TSAETS {
			s.Bandwidth[class] = 0
		}
	}
	return s
}

// shareOf words the treatment of a class. Firmware can report the reserved class 15.
func shareOf(s dcb.Schedule, class dcb.Class) string {
	switch {
	case class >= dcb.NumClasses:
		return "unscheduled"
	case s.TSA[class] == dcb.TSAETS:
		return fmt.Sprintf("%d%%", s.Bandwidth[class])
	}
	return s.TSA[class].String()
}

// showSchedule gives the priorities of each class with its share: "0-2,4-5,7=50% 3=50% 6=strict".
func showSchedule(s dcb.Schedule) string {
	if !slices.ContainsFunc(s.TSA[:], func(tsa dcb.TSA) bool { return tsa != dcb.TSAVendor }) {
		return "the vendor's default"
	}
	var parts []string
	rest := ""
	for _, together := range text.GroupBy(allPriorities.Priorities(), func(p dcb.Priority) dcb.Class { return s.ClassOf[p] }) {
		if share := shareOf(s, s.ClassOf[together[0]]); share == "0%" && len(together) == 1 {
			rest = " rest=0%"
		} else {
			parts = append(parts, text.Ranges(together)+"="+share)
		}
	}
	return strings.TrimSpace(strings.Join(parts, " ") + rest)
}

const allPriorities dcb.PrioritySet = 0xff

// classesPinned reports whether each priority is tied to the class of its own number.
func classesPinned(p *planner) bool { return p.Rules.DSCP.OwnsETS && len(keyDSCP.orZero(p)) > 0 }

func wantETS(p *planner, have dcb.ETS) (dcb.ETS, error) { return scheduleFor(p, have, p.group.ETS) }

// scheduleFor numbers the classes from 0 without gaps, which every driver accepts.
func scheduleFor(p *planner, have dcb.ETS, shares map[dcb.Priority]policy.Share) (dcb.ETS, error) {
	named := slices.Sorted(maps.Keys(shares))
	pinned := classesPinned(p)
	want := have
	want.Willing, want.Schedule = false, dcb.Schedule{}
	if pinned {
		want.ClassOf = have.ClassOf
		for class := range classLimit(have) {
			want.TSA[class] = dcb.TSAETS
		}
	}
	for i, priority := range named {
		class := dcb.Class(i)
		if pinned {
			class = dcb.Class(priority)
		}
		share := shares[priority]
		switch {
		case class >= classLimit(have) && pinned:
			return have, beyondClasses(p, priority, have)
		case class >= classLimit(have):
			return have, refuse("ets needs %d classes, but %s has %d", len(named), p.Name, have.Classes).fix("name at most %d priorities in ets", have.Classes)
		case !share.Strict && share.Percent == 0 && p.Rules.ETS.NoZeroShare:
			return have, refuse("%s takes no class with a share of 0", p.Driver.Name).fix("give priority %d at least 1 in ets", priority)
		}
		want.ClassOf[priority], want.TSA[class], want.Bandwidth[class] = class, dcb.TSAETS, share.Percent
		if share.Strict {
			want.TSA[class] = dcb.TSAStrict
		}
	}
	if !pinned {
		named = allPriorities.Priorities()
	}
	if treatsAlike(have.Schedule, want.Schedule, named) {
		return have, nil
	}
	want.Recommended = want.Schedule // ice counts a difference between them as a change
	return want, nil
}

func classLimit(ets dcb.ETS) dcb.Class {
	if ets.Classes == 0 {
		return dcb.NumClasses
	}
	return dcb.Class(min(ets.Classes, dcb.NumClasses))
}

func beyondClasses(p *planner, priority dcb.Priority, ets dcb.ETS) error {
	return refuse("under DSCP trust %s has only priorities 0 to %d, but the policy uses %d", p.Name, ets.Classes-1, priority).
		fix(`use priorities below %d (for CNPs, say, cnp.priority = 2), or trust = "pcp"`, ets.Classes)
}

// treatsAlike compares two schedules by their effect, whatever the classes' numbers.
func treatsAlike(a, b dcb.Schedule, priorities []dcb.Priority) bool {
	a, b = effective(a), effective(b)
	for _, p := range priorities {
		x, y := a.ClassOf[p], b.ClassOf[p]
		if x >= dcb.NumClasses || y >= dcb.NumClasses || a.TSA[x] != b.TSA[y] || a.Bandwidth[x] != b.Bandwidth[y] {
			return false
		}
		for _, q := range priorities {
			if (a.ClassOf[p] == a.ClassOf[q]) != (b.ClassOf[p] == b.ClassOf[q]) {
				return false
			}
			// Of two strict classes, the higher goes first.
			bothStrict := b.TSA[b.ClassOf[p]] == dcb.TSAStrict && b.TSA[b.ClassOf[q]] == dcb.TSAStrict
			if bothStrict && (a.ClassOf[p] < a.ClassOf[q]) != (b.ClassOf[p] < b.ClassOf[q]) {
				return false
			}
		}
	}
	return true
}

const firmwareTables = "any ETS and PFC of the firmware's own, which the driver does not show"

// isBlank reports whether the driver is showing zeros in place of what its firmware has.
func isBlank(p *planner) bool {
	found, read := p.found[finding.ID(keyETS)].value.(dcb.ETS)
	if !read {
		found, _ = keyETS.get(p)
	}
	return p.Rules.BlankUntilWritten && found.Schedule == dcb.Schedule{} && keyDCBX.orZero(p).Owner == policy.Host
}

// doubtIfBlank has a table written along with the first schedule, after which reads are true.
func doubtIfBlank(p *planner) string {
	if p.group != nil && p.group.ETS != nil && isBlank(p) {
		return "the driver has not written it since its firmware started"
	}
	return ""
}

func changeETS(p *planner, have, want dcb.ETS) error {
	var kinds driver.Change
	if have.ClassOf != want.ClassOf || isBlank(p) {
		kinds |= driver.ChangeClasses
	}
	if have.TSA != want.TSA {
		kinds |= driver.ChangeAlgorithm
	}
	step := Step{Resets: p.resets(kinds | driver.ChangeShares), write: writeETS(p, want)}
	if isBlank(p) {
		step.NoUndo = firmwareTables
	}
	keyETS.step(p, want, step)

	lossless := keyPFC.orZero(p)
	if p.Rules.PFC.ByClass && classesOf(lossless, have) != classesOf(lossless, want) {
		p.doubts[finding.ID(keyPFC)] = "its priorities have changed class"
		p.touch(finding.ID(keyPFC))
	}
	return nil
}

func writeETS(p *planner, ets dcb.ETS) func() error {
	return func() error { return p.WriteDCB(func(c host.DCB, name string) error { return c.SetETS(name, ets) }) }
}

// classesOf has bit n set if one of the priorities is in class n.
func classesOf(priorities dcb.PrioritySet, ets dcb.ETS) (classes uint16) {
	for _, p := range priorities.Priorities() {
		classes |= 1 << ets.ClassOf[p]
	}
	return classes
}

// clearRejectedETS writes the present schedule over a refused one, which would fail every later write.
func clearRejectedETS(p *planner) {
	if p.doubts[finding.ID(keyETS)] == "" || p.leave[finding.ID(keyETS)] {
		return
	}
	if ets, err := keyETS.get(p); err == nil && keyDCBX.orZero(p).Owner == policy.Host {
		ets.Recommended = ets.Schedule
		keyETS.step(p, ets, Step{Resets: p.resets(driver.ChangeShares), Note: "again, to clear a failed write", write: writeETS(p, ets)})
	}
}

// wipeTables predicts a driver's return to one class without PFC.
func wipeTables(p *planner) {
	ets := keyETS.orZero(p)
	ets.Schedule = dcb.Schedule{TSA: [dcb.NumClasses]dcb.TSA{dcb.TSAETS}, Bandwidth: [dcb.NumClasses]uint8{100}}
	keyETS.becomes(p, ets)
	touchFlowControl(p)
	keyPFC.becomes(p, 0)
}

// adoptETS leaves ets = "keep" where no policy says the same as the port.
func adoptETS(p *planner, have dcb.ETS, g *policy.Group) {
	shares, total := map[dcb.Priority]policy.Share{}, 0
	for _, priority := range allPriorities.Priorities() {
		class := have.ClassOf[priority]
		if class >= dcb.NumClasses || priority > 0 && class == have.ClassOf[0] {
			continue
		}
		share := policy.Share{Strict: have.TSA[class] == dcb.TSAStrict, Percent: effective(have.Schedule).Bandwidth[class]}
		if priority == 0 || share != (policy.Share{}) || !classesPinned(p) {
			shares[priority], total = share, total+int(share.Percent)
		}
	}
	if want, err := scheduleFor(p, have, shares); err == nil && want == have && total == 100 {
		g.ETS = shares
	}
}
