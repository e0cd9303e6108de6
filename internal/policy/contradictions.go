package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/rdma"
)

// The limits of ipoib_change_mtu: InfiniBand's 4096 less the IPoIB header, and IPOIB_CM_MTU.
const (
	maxDatagramMTU  = 4092
	maxConnectedMTU = 65520
)

// sound reports whether the keys were read as written, so that no error is an echo of another.
// A faulty table may hold a misspelling of a key that is absent.
func (r *groupReader) sound(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		n := r.at[key]
		if parent, _, isDotted := strings.Cut(key, "."); n == nil && isDotted {
			n = r.at[parent]
			return n != nil && n.faulty && !r.faultIsElsewhere(parent)
		}
		return n != nil && n.faulty
	})
}

// faultIsElsewhere reports whether a known key of the table accounts for its fault.
func (r *groupReader) faultIsElsewhere(table string) bool {
	return slices.ContainsFunc(keysOf(table), func(key string) bool {
		n := r.at[table+"."+key]
		return n != nil && n.faulty
	})
}

// contradict reports at the first of the keys that the file gives, if all are sound.
func (r *groupReader) contradict(keys []string, format string, args ...any) {
	if !r.sound(keys...) {
		return
	}
	n := r.table
	if i := slices.IndexFunc(keys, func(key string) bool { return r.at[key] != nil }); i >= 0 {
		n = r.at[keys[i]]
	}
	r.failAt(n.line, format, args...)
}

func keys(names ...string) []string { return names }

func (r *groupReader) checkMatch() {
	m := r.Match
	misspelt := r.at["match"] == nil && r.table.faulty && slices.ContainsFunc(r.table.children, func(n *node) bool {
		return n.faulty && strings.Contains(suggestion(n, "ports"), `"match`)
	})
	if len(slices.Concat(m.Name, m.Driver, m.PCI, m.MAC, m.RDMA, m.Bond)) == 0 && m.Function != VF && !misspelt {
		r.contradict(keys("match"), `group %s matches no port: give match.name, driver, pci, mac, rdma or bond ("*" takes all)`, clip(r.Name))
	}
}

func (r *groupReader) checkIPoIB() {
	if r.at["ipoib.mode"] == nil {
		r.contradict(keys("ipoib"), `ipoib needs mode = "connected" or "datagram"`)
	}
	for _, key := range keysOf("ports") {
		if n := r.at[key]; n != nil && !slices.Contains(keys("match", "count", "verify_only", "mtu", "ipoib"), key) {
			r.fail(n, "%s does not apply to IPoIB: a group with ipoib.mode takes only match, count, verify_only and mtu", n)
		}
	}
	switch {
	case r.IPoIB == rdma.Datagram && r.MTU > maxDatagramMTU:
		r.contradict(keys("mtu"), `mtu = %d is above datagram mode's limit of %d: lower it, or set ipoib.mode = "connected"`, r.MTU, maxDatagramMTU)
	case r.MTU > maxConnectedMTU:
		r.contradict(keys("mtu"), "mtu = %d is above connected mode's limit of %d", r.MTU, maxConnectedMTU)
	}
}

func (r *groupReader) dropWhatAVFInherits() {
	if r.Match.Function != VF {
		return
	}
	for _, key := range keysOf("ports") {
		if n := r.at[key]; n != nil && !slices.Contains(keys("match", "count", "verify_only", "mtu", "roce"), key) {
			r.fail(n, "a VF inherits %s from its physical port: set it in that port's group; a VF group takes mtu and roce", n)
			maps.DeleteFunc(r.at, func(k string, _ *node) bool { return k == key || strings.HasPrefix(k, key+".") })
		}
	}
}

func (r *groupReader) checkEthernet() {
	r.checkMTU()
	r.checkFlowControl()
	if r.RoCE.Version == rdma.V1 {
		r.checkV1()
	} else {
		r.checkV2()
	}
	r.checkRateLimits()
	r.checkBuffers()
}

func (r *groupReader) checkMTU() {
	limit := r.RoCE.MTU
	switch {
	case r.MTU == 0:
	case limit == 0:
		if least := rdma.MinMTU.LeastNetdevMTU(); r.MTU < least {
			r.contradict(keys("mtu"), "mtu = %d is too small for any RDMA packet: the least that fits is %d", r.MTU, least)
		}
	case r.MTU < limit.LeastNetdevMTU():
		r.contradict(keys("roce.mtu", "mtu"), "roce.mtu = %d and its headers do not fit in mtu = %d: the least mtu that fits is %d",
			limit, r.MTU, limit.LeastNetdevMTU())
	case r.MTU > limit.GreatestNetdevMTU() && r.RoCE.VLAN == 0:
		gives, where := rdma.FitMTU(r.MTU, rdma.Overhead), ""
		if gives == limit {
			gives, where = 2*limit, " on some drivers"
		}
		r.contradict(keys("roce.mtu", "mtu", "roce.vlan"),
			"mtu = %d gives an RDMA MTU of %d%s, above roce.mtu = %d: choose an mtu from %d to %d, leave mtu out, or cap it on a VLAN with roce.vlan",
			r.MTU, gives, where, limit, limit.LeastNetdevMTU(), limit.GreatestNetdevMTU())
	}
}

// setting gives "roce.priority = 3", and says so if that is only the default.
func setting[T integer](r *groupReader, key string, value T) string {
	if r.at[key] == nil {
		return fmt.Sprintf("%s = %d (the default)", key, value)
	}
	return fmt.Sprintf("%s = %d", key, value)
}

func (r *groupReader) checkFlowControl() {
	if r.PFC == 0 {
		return
	}
	if !r.PFC.Has(r.RoCE.Priority) {
		r.contradict(keys("pfc", "roce.priority"), "pfc = [%s] leaves out %s: add it, change roce.priority, or write pfc = [] for lossy RoCE",
			r.PFC, setting(r, "roce.priority", r.RoCE.Priority))
	}
	if r.Pause == PauseOn {
		r.contradict(keys("pause", "pfc"), `pause = "on" cannot be combined with PFC, which is on for priority %s: remove it, or write pfc = []`, r.PFC)
	}
}

func (r *groupReader) checkV1() {
	if r.RoCE.VLAN == 0 {
		r.contradict(keys("roce.version", "roce.vlan"), "roce.version = 1 needs roce.vlan: only a VLAN tag can carry its priority")
	}
	if r.Trust == TrustDSCP {
		r.contradict(keys("trust"), `RoCE v1 has no IP header, so trust must be "pcp"`)
	}
	for _, key := range keys("dscp", "roce.dscp", "roce.tos", "cnp", "congestion.ecn") {
		if r.at[key] != nil && (key != "cnp" || !r.turnsOffCNP()) {
			r.contradict(keys(key), "RoCE v1 has no DSCP, CNP or ECN: remove %s, or set roce.version = 2", key)
		}
	}
}

func (r *groupReader) checkV2() {
	roce := r.RoCE
	if roce.ToS.DSCP() != roce.DSCP {
		r.contradict(keys("roce.tos", "roce.dscp"), "roce.tos = %d carries DSCP %d, but roce.dscp = %d: give one of them, or roce.tos = %d",
			roce.ToS, roce.ToS.DSCP(), roce.DSCP, rdma.ToSFor(roce.DSCP))
	}
	if r.Trust == TrustPCP && r.at["dscp"] != nil {
		r.contradict(keys("dscp"), `dscp has no effect with trust = "pcp": remove one of them`)
	}
	if cnp := r.CNP; cnp != nil && cnp.DSCP == roce.DSCP && cnp.Priority != roce.Priority && r.at["cnp.priority"] != nil {
		r.contradict(keys("cnp.dscp", "cnp.priority", "roce.dscp", "roce.tos", "roce.priority"),
			"RoCE and CNPs both have DSCP %d, which cannot go to both %s and cnp.priority = %d",
			cnp.DSCP, setting(r, "roce.priority", roce.Priority), cnp.Priority)
	}
}

func (r *groupReader) checkEntries(named map[dcb.DSCP]dcb.Priority) {
	if priority, isNamed := named[r.RoCE.DSCP]; isNamed && priority != r.RoCE.Priority {
		r.contradict(keys("dscp", "roce.dscp", "roce.tos", "roce.priority"), "dscp sends %d to priority %d, but that is roce.dscp, and %s",
			r.RoCE.DSCP, priority, setting(r, "roce.priority", r.RoCE.Priority))
	}
	if r.CNP == nil {
		return
	}
	if priority, isNamed := named[r.CNP.DSCP]; isNamed && priority != r.CNP.Priority {
		r.contradict(keys("dscp", "cnp.dscp", "cnp.priority"), "dscp sends %d to priority %d, but that is cnp.dscp, and cnp.priority = %d",
			r.CNP.DSCP, priority, r.CNP.Priority)
	}
}

// checkRateLimits knows that a NIC limits a whole class, not a priority.
func (r *groupReader) checkRateLimits() {
	if r.ETS == nil {
		return
	}
	ofClass, limited := r.RateLimit[0]
	for _, priority := range slices.Sorted(maps.Keys(r.RateLimit)) {
		if _, hasClass := r.ETS[priority]; !hasClass && (r.RateLimit[priority] != ofClass || !limited) {
			r.contradict(keys("rate_limit", "ets", "roce.priority", "cnp.priority"),
				"rate_limit limits a whole class, and priority %d shares priority 0's: name it in ets, or give 0 the same limit", priority)
		}
	}
}

func (r *groupReader) checkBuffers() {
	for _, priority := range r.PFC.Priorities() {
		buffer, placed := r.Buffers.Priority[priority]
		if size, sized := r.Buffers.Size[buffer]; placed && sized && size == 0 {
			r.contradict(keys("buffers.size", "buffers.priority", "pfc", "roce.priority"),
				"buffer %d has size 0, but holds priority %d, which is lossless", buffer, priority)
		}
	}
}
