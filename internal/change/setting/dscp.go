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

const keyDSCP key[appTable] = "dscp"

func dscpSetting() definition {
	return &setting[appTable]{
		key: keyDSCP,
		traits: traits{
			name: "the DSCP map", policy: "dscp", scope: onPF, object: driver.ObjectDSCP, dcb: true,
			// Where there is no DSCP trust, it is the trust finding that fails.
			needed: func(g *policy.Group) bool { return g.Gives("dscp") },
			quiet:  func(g *policy.Group) bool { return g.Trust == policy.TrustPCP },
		},
		read: func(port *host.Port) (appTable, error) {
			if port.Rules.DSCP.Unsupported {
				return nil, cannotTrustDSCP(port)
			}
			return readApps(port, isDSCPEntry)
		},
		show:   showDSCP,
		same:   appTable.equal,
		want:   wantDSCP,
		change: changeDSCP,
		doubt:  doubtApps(keyDSCP),
		remark: remarkDSCP,
	}
}

func isDSCPEntry(a dcb.App) bool { return a.Selector == dcb.SelectDSCP && a.Protocol < dcb.NumDSCPs }

func (t appTable) ofDSCP(d dcb.DSCP) appTable { return t.of(dcb.DSCPApp(d, 0)) }

// showDSCP gives "26=3 48=6 rest=0".
func showDSCP(t appTable) string {
	var dscps [dcb.NumPriorities][]uint16
	complete := len(t) == dcb.NumDSCPs
	for i, app := range t {
		complete = complete && int(app.Protocol) == i
		dscps[app.Priority%dcb.NumPriorities] = append(dscps[app.Priority%dcb.NumPriorities], app.Protocol)
	}
	var parts []string
	for priority, list := range dscps[1:] {
		if list != nil {
			parts = append(parts, fmt.Sprintf("%s=%d", text.Ranges(list), priority+1))
		}
	}
	switch {
	case len(t) == 0:
		return "none"
	case dscps[0] != nil && complete:
		parts = append(parts, "rest=0")
	case dscps[0] != nil:
		parts = append(parts, text.Ranges(dscps[0])+"=0")
	}
	return strings.Join(parts, " ")
}

func wantDSCP(p *planner, have appTable) (appTable, error) {
	if p.group.Trust == policy.TrustPCP {
		return appTable{}, nil
	}
	want, ets := make(appTable, 0, dcb.NumDSCPs), keyETS.orZero(p)
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		priority, named := p.group.DSCP[d]
		switch {
		case named && p.Rules.DSCP.OwnsETS && dcb.Class(priority) >= classLimit(ets):
			return have, beyondClasses(p, priority, ets)
		case !named && (p.group.KeepOtherDSCPs || harmlessAsItIs(p, have, d, ets)):
			want = append(want, have.ofDSCP(d)...)
		default:
			want = append(want, dcb.DSCPApp(d, priority))
		}
	}
	return want, nil
}

// harmlessAsItIs spares the write of a DSCP that the policy does not name, if
// it is on priority 0 already or, where each entry costs a link reset, out of RoCE's way.
func harmlessAsItIs(p *planner, have appTable, d dcb.DSCP, ets dcb.ETS) bool {
	if p.Rules.DSCP.Unlisted == nil {
		return false
	}
	var lands dcb.Priority
	switch listed := have.ofDSCP(d); {
	case len(listed) > 1:
		return false
	case len(listed) == 1:
		lands = listed[0].Priority
	default:
		lands = p.Rules.DSCP.Unlisted(d, ets.Classes)
	}
	reserved := p.group.PFC
	if p.group.CNP != nil {
		reserved |= dcb.SetOf(p.group.CNP.Priority)
	}
	return lands == 0 || p.resets(driver.ChangeAppEntry) > 0 && !reserved.Has(lands)
}

// remarkDSCP names the entries that differ, since two whole maps are hard to compare by eye.
func remarkDSCP(p *planner, have appTable, v *Verdict) {
	if v.Status == finding.Pass || len(have) == 0 {
		return
	}
	want, _ := wantDSCP(p, have)
	var wrong []dcb.DSCP
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		if !have.ofDSCP(d).equal(want.ofDSCP(d)) {
			wrong = append(wrong, d)
		}
	}
	if len(wrong) > 0 {
		v.Message = fmt.Sprintf("DSCP %s is mapped wrongly: %s", text.Ranges(wrong), v.Message)
	}
}

func changeDSCP(p *planner, have, want appTable) error {
	// Only a pass through PCP trust mends a table that the hardware may have dropped.
	doubted := doubtApps(keyDSCP)(p, have) != ""
	edits := appEdits(have, want, p.Rules.DSCP.AddReplaces)
	lastEntryMoves := len(edits) > 0 && !edits[0].add && len(edits[0].entries) == len(have)
	if len(have) > 0 && (doubted || lastEntryMoves) {
		stepTrust(p, appTable{}, appEdit{false, have})
		have = nil
	}
	if len(want) == 0 {
		return nil
	}
	forgotten := ""
	if rules := p.Rules.DSCP; len(have) > 0 || rules.ForgetsWithoutUse {
		if slices.ContainsFunc(want, func(a dcb.App) bool { return len(have.of(a)) == 0 }) {
			forgotten = rules.Forgets
		}
	}
	if len(have) == 0 {
		have = want[:1]
		stepTrust(p, have, appEdit{true, have})
		p.steps[len(p.steps)-1].NoUndo = forgotten
	}
	if edits = appEdits(have, want, p.Rules.DSCP.AddReplaces); len(edits) == 0 {
		return nil
	}
	if last := len(p.steps) - 1; last >= 0 && p.steps[last].Writes == finding.ID(keyDSCP) {
		p.steps[last].NeedsReplan = false // the table is finished first
	}
	cnpLast(p, edits[len(edits)-1])
	step := dscpStep(p, edits)
	found, _ := p.found[finding.ID(keyDSCP)].value.(appTable)
	step.Setting, step.From, step.To = finding.ID(keyDSCP), showDSCP(found), showDSCP(want)
	if len(found) > 0 { // otherwise it is the step of trust that does the harm
		moved := movedInUse(p, found, want)
		step.Harms, step.NoUndo = harmIf(moved != nil, "moves DSCP "+text.Ranges(moved)+", which jobs may be using"), forgotten
	}
	keyDSCP.step(p, want, step)
	return nil
}

func dscpStep(p *planner, edits []appEdit) Step {
	return Step{Resets: entryResets(p, edits), DoubtedIfFailed: []finding.ID{finding.ID(keyDSCP)}, write: writeApps(p.Port, edits)}
}

// stepTrust adds a table's first entry, or deletes all that it has.
func stepTrust(p *planner, to appTable, edit appEdit) {
	from, trust := policy.TrustDSCP, policy.TrustPCP
	step := dscpStep(p, []appEdit{edit})
	if edit.add {
		from, trust = trust, from
		step.hint = `if this card or its firmware has no DSCP trust, set trust = "pcp"`
	}
	step.Setting, step.From, step.To = finding.ID(keyTrust), string(from), string(trust)
	step.Harms, step.NeedsReplan = []string{"changes trust"}, p.Rules.DSCP.OwnsETS
	keyDSCP.step(p, to, step)
	keyTrust.becomes(p, trust)
	switch {
	case p.Rules.DSCP.OwnsETS && edit.add:
		ets := keyETS.orZero(p)
		for class := range classLimit(ets) {
			ets.ClassOf[class], ets.TSA[class], ets.Bandwidth[class] = class, dcb.TSAETS, 0
		}
		ets.Bandwidth[0] = 100
		keyETS.becomes(p, ets)
	case p.Rules.DSCP.OwnsETS:
		wipeTables(p)
	}
}

// cnpLast follows Broadcom, whose own RDMA driver takes the last entry for the CNP's.
func cnpLast(p *planner, edit appEdit) {
	if p.group == nil || p.group.CNP == nil || !edit.add {
		return
	}
	if i := slices.Index(edit.entries, dcb.DSCPApp(p.group.CNP.DSCP, p.group.CNP.Priority)); i >= 0 {
		cnp := edit.entries[i]
		copy(edit.entries[i:], edit.entries[i+1:])
		edit.entries[len(edit.entries)-1] = cnp
	}
}

// movedInUse lists the DSCPs that change priority and that running jobs may
// send with: rdma_cm's, the policy's, and any that is lossless or may be so unseen.
func movedInUse(p *planner, have, want appTable) (moved []dcb.DSCP) {
	lossless := keyPFC.orZero(p)
	if found, read := p.found[finding.ID(keyPFC)].value.(dcb.PrioritySet); read {
		lossless |= found
	}
	tos, tosErr := keyToS.get(p)
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		old := have.ofDSCP(d)
		if old.equal(want.ofDSCP(d)) {
			continue
		}
		if len(old) == 0 {
			old = appTable{dcb.DSCPApp(d, dcb.Priority(d/8))} // the usual factory map
			if unlisted := p.Rules.DSCP.Unlisted; unlisted != nil {
				old[0].Priority = unlisted(d, keyETS.orZero(p).Classes)
			}
		}
		ours := p.group != nil && (d == p.group.RoCE.DSCP || p.group.CNP != nil && d == p.group.CNP.DSCP)
		if ours || tosErr == nil && d == tos.DSCP() || slices.ContainsFunc(old, func(a dcb.App) bool { return lossless.Has(a.Priority) }) {
			moved = append(moved, d)
		}
	}
	return moved
}

// adoptDSCP describes the table, once the group has RoCE's marking.
func adoptDSCP(have appTable, g *policy.Group) {
	g.DSCP = map[dcb.DSCP]dcb.Priority{g.RoCE.DSCP: g.RoCE.Priority}
	if g.CNP != nil {
		g.DSCP[g.CNP.DSCP] = g.CNP.Priority
	}
	named := map[dcb.DSCP]dcb.Priority{}
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		entries := have.ofDSCP(d)
		if len(entries) != 1 {
			g.KeepOtherDSCPs = true
			return
		}
		if entries[0].Priority != 0 {
			named[d] = entries[0].Priority
		}
	}
	maps.Copy(g.DSCP, named)
}
