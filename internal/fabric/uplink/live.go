package uplink

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/neighbor"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// A liveView is a switch port as the switch advertises it now.
type liveView struct {
	path     *fabric.Path
	apps     []dcb.App
	fromFile *fabric.Path // fromFile is the same port as its switch file has it, or nil without a file.
}

// compareLive gives switch.lldp: the gravest difference between the advertisement and the policy or the file.
func compareLive(cable Cable, wanted *fabric.Wanted, fromFile *fabric.Path) []finding.Finding {
	peer := withoutEmptyTables(cable.Peer)
	switch silent := cable.Heard == nil && !saysAnything(peer); {
	case silent && !cable.Listened:
		return nil
	case silent:
		return []finding.Finding{{
			ID:      fabric.IDLLDP,
			Status:  finding.Unknown,
			Message: "no LLDP frame was heard: the switch sends none, or the NIC's firmware takes them",
			Fix:     "turn LLDP on at the switch port, and the LLDP agent off in the NIC's firmware",
		}}
	}
	view := newLiveView(cable.Heard, peer, wanted)
	view.fromFile = fromFile
	verdicts := slices.Concat(view.againstPolicy(), view.application(), view.againstFile())
	// There is always a verdict on PFC, so the list is not empty.
	gravest := slices.MinFunc(verdicts, func(a, b finding.Finding) int {
		return finding.CompareStatus(a.Status, b.Status)
	})
	gravest.ID = fabric.IDLLDP
	gravest.Source = view.path.Switch.File
	return []finding.Finding{gravest}
}

// newLiveView judges what the switch advertises. It prefers a frame, if one was heard, to the driver's copy of one.
func newLiveView(heard *lldp.Neighbor, peer dcb.Peer, wanted *fabric.Wanted) liveView {
	sw := &fabric.Switch{File: "DCBX", Hostname: "the switch", Dialect: neighbor.Dialect()}
	port := neighbor.FromPeer(peer, 0)
	port.Name = "port"
	if heard != nil {
		inFrame := neighbor.Port(heard, 0)
		if inFrame.PFC.Known() || !saysAnything(peer) {
			port, peer = inFrame, neighbor.Peer(heard)
		}
		port.Name, port.MTU = inFrame.Name, inFrame.MTU
		sw.File = "LLDP"
		sw.Hostname = cmp.Or(heard.SystemName, heard.ChassisID.Value)
	}
	return liveView{path: fabric.Follow(sw, port, wanted), apps: peer.Apps}
}

func saysAnything(peer dcb.Peer) bool {
	return peer.PFC != nil || peer.ETS != nil || len(peer.Apps) > 0
}

// withoutEmptyTables drops the tables of zeros that a driver gives while it has no peer.
func withoutEmptyTables(peer dcb.Peer) dcb.Peer {
	if peer.PFC != nil && peer.PFC.Enabled == 0 && peer.PFC.Classes == 0 {
		peer.PFC = nil
	}
	if peer.ETS != nil && peer.ETS.Schedule == (dcb.Schedule{}) {
		peer.ETS = nil
	}
	return peer
}

func (v liveView) name() string { return v.path.Switch.Name() + " " + v.path.Port.Name }

// againstPolicy judges what DCBX can tell. PFC's verdict comes first, so that it speaks for a pass.
func (v liveView) againstPolicy() (verdicts []finding.Finding) {
	for _, id := range []finding.ID{fabric.IDPFC, fabric.IDDSCP, fabric.IDMTU, fabric.IDQueue, fabric.IDETS} {
		hop, judged := v.path.Hop(id)
		if !judged || id != fabric.IDPFC && hop.Status == finding.Unknown {
			continue
		}
		f := finding.Finding{
			Status: hop.Status, Want: hop.Want, Got: hop.Got, Message: v.name() + " advertises that it " + hop.Clause,
		}
		if hop.Status == finding.Unknown {
			f.Message = v.name() + " does not advertise its PFC settings"
		}
		// Many switches advertise a default ETS table, whatever their queues do.
		if f.Status == finding.Fail && (id == fabric.IDQueue || id == fabric.IDETS) {
			f.Status = finding.Warn
		}
		if f.Status == finding.Fail || f.Status == finding.Warn {
			f.Fix = v.fix(hop)
		}
		verdicts = append(verdicts, f)
	}
	return verdicts
}

func (v liveView) fix(hop fabric.Hop) string {
	if v.fromFile != nil {
		if fix := v.fromFile.Finding(hop, "").Fix; fix != "" {
			return fix
		}
	}
	fix := "set the switch port as roce-host switch render prints"
	pfc := v.path.Port.PFC.Value
	if hop.ID == fabric.IDPFC && pfc.Len() == 1 && !pfc.Has(v.path.Wanted.Group.RoCE.Priority) {
		fix += fmt.Sprintf(", or give the policy roce.priority = %s", pfc)
	}
	return fix
}

// application judges the entry by which a switch tells a NIC's firmware RoCE's priority.
func (v liveView) application() []finding.Finding {
	g := v.path.Wanted.Group
	var given dcb.PrioritySet
	for _, app := range v.apps {
		if selectsRoCE(app, g.RoCE.Version) {
			given |= dcb.SetOf(app.Priority)
		}
	}
	if given == 0 || given.Has(g.RoCE.Priority) {
		return nil
	}
	f := finding.Finding{Status: finding.Warn, Want: dcb.SetOf(g.RoCE.Priority).String(), Got: given.String()}
	f.Message = fmt.Sprintf("%s advertises priority %s for RoCE, but the policy has %s", v.name(), f.Got, f.Want)
	f.Fix = "change the switch's DCBX application entry, or roce.priority"
	if g.DCBX == policy.Firmware { // The firmware obeys the entry.
		f.Status = finding.Fail
	}
	return []finding.Finding{f}
}

// againstFile finds a file that is out of date, and so proves nothing.
func (v liveView) againstFile() []finding.Finding {
	if v.fromFile == nil {
		return nil
	}
	live, file := v.path.Port, v.fromFile.Port
	var differences []string
	if live.PFC.Known() && file.PFC.Known() && live.PFC.Value != file.PFC.Value {
		differences = append(differences,
			fmt.Sprintf("PFC on %s where the file has %s", live.PFC.Value, file.PFC.Value))
	}
	const tolerance = 64 // No two ways of counting a frame's bytes differ by as much.
	liveSize, fileSize := live.MTU.Value.Stated, file.MTU.Value.Stated
	if live.MTU.Known() && file.MTU.Basis == fabric.Stated && liveSize < fileSize-tolerance {
		differences = append(differences, fmt.Sprintf("a frame size of %d where the file has %d", liveSize, fileSize))
	}
	if differences == nil {
		return nil
	}
	return []finding.Finding{{
		Status:  finding.Warn,
		Message: fmt.Sprintf("%s advertises %s", v.name(), strings.Join(differences, ", and ")),
		Fix:     "fetch " + v.fromFile.Switch.File + " from the switch again",
	}}
}

// selectsRoCE reports whether an application entry is about the packets of this version of RoCE.
func selectsRoCE(app dcb.App, version rdma.Version) bool {
	if version == rdma.V1 {
		return app.Selector == dcb.SelectEtherType && app.Protocol == dcb.RoCEv1EtherType
	}
	return (app.Selector == dcb.SelectUDP || app.Selector == dcb.SelectTCPOrUDP) && app.Protocol == dcb.RoCEv2UDPPort
}
