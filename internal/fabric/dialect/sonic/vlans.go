package sonic

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/policy"
)

// vlanID reads the name of a VLAN, such as "Vlan100".
func vlanID(name string) (int, bool) { return number(strings.TrimPrefix(name, "Vlan"), fabric.MaxVLAN) }

// readVLANs notes the VLANs that exist, since an entry of VLAN_MEMBER waits for its VLAN.
func (r *reader) readVLANs() {
	isFragment := r.sw.Hostname == ""
	if isFragment && len(r.db.entries[tableVLAN]) == 0 {
		return
	}
	active := new(fabric.VLANSet)
	for _, e := range r.db.entries[tableVLAN] {
		if id, ok := vlanID(e.key); ok {
			active.Set(id, id, true)
		}
	}
	for _, sub := range r.subinterfaces() { // These need no VLAN.
		if id, ok := vlanID(sub.vlan); ok {
			active.Set(id, id, true)
		}
	}
	r.sw.VLANs = fabric.State(active, 0)
	if isFragment {
		r.sw.VLANs.Basis = fabric.Likely
	}
}

// readVLANInterfaces notes the MTU of each VLAN that is routed.
func (r *reader) readVLANInterfaces() {
	r.sw.RoutedMTU = map[policy.VLANID]fabric.Fact[int]{}
	for _, e := range r.db.entries[tableVLANRouted] {
		name, _, hasAddress := strings.Cut(e.key, "|")
		id, ok := vlanID(name)
		if !ok || !hasAddress {
			continue
		}
		vlan := r.db.table(tableVLAN).Get(name)
		mtu := r.mtu(vlan, "", vlan != nil)
		mtu.Line = cmp.Or(mtu.Line, e.line)
		r.sw.RoutedMTU[policy.VLANID(id)] = fabric.Derive(mtu.Value.IP, mtu)
	}
}

// tunnelledVLANs gives the VLANs that have a VNI, or are routed in a VRF that may have one.
// It gives nil, which stands for any, if the file maps none.
func (r *reader) tunnelledVLANs() *fabric.VLANSet {
	if len(r.db.entries[tableTunnelMap]) == 0 {
		return nil
	}
	carried := new(fabric.VLANSet)
	for _, e := range r.db.entries[tableTunnelMap] {
		if id, ok := vlanID(e.get("vlan").value); ok {
			carried.Set(id, id, true)
		}
	}
	for _, e := range r.db.entries[tableVLANRouted] {
		if id, ok := vlanID(e.key); ok && (e.get("vrf_name").present() || e.get("vnet_name").present()) {
			carried.Set(id, id, true)
		}
	}
	return carried
}

// A subinterface is an entry of VLAN_SUB_INTERFACE that is up.
type subinterface struct {
	*entry
	parent, vlan string
}

func (r *reader) subinterfaces() (all []subinterface) {
	for key, e := range r.db.table(tableSubinterface).All() {
		// A key with a bar gives an address to a subinterface that another key defines.
		if parent, vlan, _ := strings.Cut(key, "."); !strings.Contains(vlan, "|") && !isDown(e) {
			all = append(all, subinterface{e, longName(parent), cmp.Or(e.get("vlan").value, vlan)})
		}
	}
	return all
}

func isDown(e *entry) bool { return strings.EqualFold(e.get("admin_status").value, "down") }

// limitTagged gives a port's tagged frames the least MTU of its subinterfaces.
func limitTagged(port *fabric.Port, subinterfaces []subinterface) {
	for _, sub := range subinterfaces {
		f := sub.get("mtu")
		if mtu, ok := number(f.value, maxMTU); ok && mtu < port.MTU.Value.Tagged {
			port.MTU.Value.Tagged, port.MTU.Line = mtu, f.line
			if len(subinterfaces) > 1 {
				port.MTU.Basis = fabric.Likely // The MTU depends on which subinterface RoCE uses.
			}
		}
	}
}
