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

// A liveView is what the switch says now.
type liveView struct {
	path  *fabric.Path
	apps  []dcb.App
	filed *fabric.Path // the same port by its file, or nil
}

// compareLive gives switch.lldp: the gravest difference between the advertisement and the policy or the file.
func compareLive(link Cable, wanted *fabric.Wanted, filed *fabric.Path) []finding.Finding {
	peer := reported(link.Peer)
	told := link.Heard != nil || saysAnything(peer)
	f := finding.Finding{ID: fabric.IDLLDP, Status: finding.Unknown}
	if !told && !link.Listened {
		return nil
	}
	if !told {
		f.Message = "no LLDP frame was heard: the switch sends none, or the NIC's firmware takes them"
		f.Fix = "turn LLDP on at the switch port, and the LLDP agent off in the NIC's firmware"
		return []finding.Finding{f}
	}
	view := live(link.Heard, peer, wanted)
	view.filed = filed
	verdicts := slices.Concat(view.againstPolicy(), view.application(), view.againstFile())
	for _, status := range finding.Statuses() {
		if i := slices.IndexFunc(verdicts, func(v finding.Finding) bool { return v.Status == status }); i >= 0 {
			f = verdicts[i]
			break
		}
	}
	f.ID, f.Source = fabric.IDLLDP, view.path.Switch.File
	return []finding.Finding{f}
}

// live prefers a frame to the driver's copy of one.
func live(heard *lldp.Neighbor, peer dcb.Peer, wanted *fabric.Wanted) liveView {
	sw, port := &fabric.Switch{File: "DCBX", Hostname: "the switch", Dialect: neighbor.Dialect()}, neighbor.FromPeer(peer, 0)
	port.Name = "port"
	if heard != nil {
		spoken := neighbor.Port(heard, 0)
		if spoken.PFC.Known() || !saysAnything(peer) {
			port, peer = spoken, neighbor.Peer(heard)
		}
		port.Name, port.MTU = spoken.Name, spoken.MTU
		sw.File, sw.Hostname = "LLDP", cmp.Or(heard.SystemName, heard.ChassisID.Value)
	}
	return liveView{path: fabric.Follow(sw, port, wanted), apps: peer.Apps}
}

func saysAnything(peer dcb.Peer) bool {
	return peer.PFC != nil || peer.ETS != nil || len(peer.Apps) > 0
}

// reported drops the tables of zeros that a driver gives while it has no peer.
func reported(peer dcb.Peer) dcb.Peer {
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
		i := slices.IndexFunc(v.path.Hops, func(h fabric.Hop) bool { return h.ID == id })
		if i < 0 || id != fabric.IDPFC && v.path.Hops[i].Status == finding.Unknown {
			continue
		}
		hop := v.path.Hops[i]
		f := finding.Finding{Status: hop.Status, Want: hop.Want, Got: hop.Got, Message: v.name() + " advertises that it " + hop.Says}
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
	if v.filed != nil {
		if fix := v.filed.Finding(hop, "").Fix; fix != "" {
			return fix
		}
	}
	fix := "set the switch port as roce-host switch render prints"
	if pfc := v.path.Port.PFC.Value; hop.ID == fabric.IDPFC && pfc.Len() == 1 && !pfc.Has(v.path.Wanted.Group.RoCE.Priority) {
		fix += fmt.Sprintf(", or give the policy roce.priority = %s", pfc)
	}
	return fix
}

// application judges the entry by which a switch tells a NIC's firmware RoCE's priority.
func (v liveView) application() []finding.Finding {
	g := v.path.Wanted.Group
	var given dcb.PrioritySet
	for _, app := range v.apps {
		v1 := app.Selector == dcb.SelectEtherType && app.Protocol == dcb.RoCEv1EtherType
		v2 := (app.Selector == dcb.SelectUDP || app.Selector == dcb.SelectTCPOrUDP) && app.Protocol == dcb.RoCEv2UDPPort
		if v1 && g.RoCE.Version == rdma.V1 || v2 && g.RoCE.Version != rdma.V1 {
			given |= dcb.SetOf(app.Priority)
		}
	}
	if given == 0 || given.Has(g.RoCE.Priority) {
		return nil
	}
	f := finding.Finding{Status: finding.Warn, Want: dcb.SetOf(g.RoCE.Priority).String(), Got: given.String()}
	f.Message = fmt.Sprintf("%s advertises priority %s for RoCE, but the policy has %s", v.name(), f.Got, f.Want)
	f.Fix = "change the switch's DCBX application entry, or roce.priority"
	if g.DCBX == policy.Firmware { // which obeys it
		f.Status = finding.Fail
	}
	return []finding.Finding{f}
}

// againstFile finds a file that is out of date, and so proves nothing.
func (v liveView) againstFile() []finding.Finding {
	if v.filed == nil {
		return nil
	}
	now, then := v.path.Port, v.filed.Port
	var differences []string
	if now.PFC.Known() && then.PFC.Known() && now.PFC.Value != then.PFC.Value {
		differences = append(differences, fmt.Sprintf("PFC on %s where the file has %s", now.PFC.Value, then.PFC.Value))
	}
	const framings = 64 // more than any two ways to count a frame differ by
	if gap := now.MTU.Value.Stated - then.MTU.Value.Stated; now.MTU.Known() && then.MTU.Basis == fabric.Stated && gap < -framings {
		differences = append(differences, fmt.Sprintf("a frame size of %d where the file has %d", now.MTU.Value.Stated, then.MTU.Value.Stated))
	}
	if differences == nil {
		return nil
	}
	return []finding.Finding{{
		Status:  finding.Warn,
		Message: fmt.Sprintf("%s advertises %s", v.name(), strings.Join(differences, ", and ")),
		Fix:     "fetch " + v.filed.Switch.File + " from the switch again",
	}}
}
