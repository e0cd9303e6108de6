package policy

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

// commentColumn is where a key's comment starts, if its value leaves room.
const commentColumn = 32

// Format writes a commented policy that parses back to groups and sw. It leaves out what
// equals the default, but for the keys that a group Gives under dcbx = "firmware", where
// giving a key is what has it verified.
func Format(groups []*Group, sw Switch) []byte {
	var f formatter
	for _, g := range groups {
		f.group(g)
	}
	f.switches(sw)
	return bytes.TrimLeft(f.Bytes(), "\n")
}

type formatter struct{ bytes.Buffer }

// set writes a key, if it is wanted.
func (f *formatter) set(wanted bool, key, value, comment string) {
	if !wanted {
		return
	}
	line := key + " = " + value
	if comment != "" {
		line = fmt.Sprintf("%-*s  # %s", commentColumn-2, line, comment)
	}
	f.WriteString(line + "\n")
}

func (f *formatter) group(g *Group) {
	f.WriteString("\n")
	for _, comment := range g.Comments {
		f.WriteString(strings.TrimSpace("# "+text.Escape(comment)) + "\n")
	}
	f.WriteString("[ports." + tomlKey(g.Name) + "]\n")
	f.match(g.Match)
	f.set(g.Count != 0, "count", number(g.Count), "ports expected")
	f.set(g.VerifyOnly, "verify_only", "true", "compare and report, never write")
	f.set(g.IPoIB != "", "ipoib.mode", quote(g.IPoIB), "")
	f.set(g.MTU != 0, "mtu", number(g.MTU), "")
	if g.IPoIB != "" {
		return
	}
	f.roce(g.RoCE)
	if g.Match.Function != VF {
		f.marking(g)
		f.queues(g)
		f.extras(g)
	}
}

func (f *formatter) match(m Match) {
	for i, globs := range []Globs{m.Name, m.Driver, m.PCI, m.MAC, m.RDMA, m.Bond, m.Exclude} {
		f.set(len(globs) > 0, "match."+keysOf("match")[i], oneOrList(globs), "")
	}
	f.set(m.Function == VF, "match.function", quote(VF), "a VF inherits DCB from its physical port")
}

func (f *formatter) roce(r RoCE) {
	f.set(r.Version == rdma.V1, "roce.version", "1", "")
	f.set(r.Priority != DefaultPriority, "roce.priority", number(r.Priority), "")
	if r.Version != rdma.V1 {
		usualToS := r.ToS == rdma.ToSFor(r.DSCP)
		f.set(usualToS && r.DSCP != DefaultDSCP, "roce.dscp", number(r.DSCP), fmt.Sprintf("ToS %d", r.ToS))
		f.set(r.KeepToS, "roce.tos", `"keep"`, "rdma_cm is not given this DSCP; remove this line to give it")
		f.set(!usualToS, "roce.tos", number(r.ToS), fmt.Sprintf("the whole byte: DSCP %d, ECN bits %02b", r.ToS.DSCP(), r.ToS&3))
	}
	f.set(r.KeepTrafficClass, "roce.traffic_class", `"keep"`, "the vendor driver's override stays as it is")
	f.set(r.MTU != 0, "roce.mtu", number(r.MTU), "cap on the RDMA MTU")
	f.set(r.VLAN != 0, "roce.vlan", number(r.VLAN), "RoCE runs on this existing VLAN")
}

func (g *Group) verifies(key string) bool { return g.DCBX == Firmware && g.Gives(key) }

func (f *formatter) marking(g *Group) {
	f.set(g.DCBX == Firmware, "dcbx", quote(Firmware), "the NIC follows the switch; DCB is only verified")
	f.set(g.Trust != defaultTrust(g.RoCE.Version) || g.verifies("trust"), "trust", quote(g.Trust), "the marking that decides the priority")
	if g.RoCE.Version == rdma.V1 {
		return
	}
	others := maps.Clone(g.DSCP)
	delete(others, g.RoCE.DSCP)
	f.set(g.CNP == nil, "cnp", "false", "congestion notifications get no priority of their own")
	if cnp := g.CNP; cnp != nil {
		delete(others, cnp.DSCP)
		unusual := *cnp != CNP{defaultCNPPriority(g.RoCE, usualCNPDSCP, others), usualCNPDSCP} || g.verifies("cnp")
		f.set(unusual, "cnp.priority", number(cnp.Priority), "congestion notifications")
		f.set(unusual && cnp.DSCP != defaultCNPDSCP(g.RoCE, cnp.Priority, others) || g.verifies("cnp.dscp"), "cnp.dscp", number(cnp.DSCP), "")
	}
	switch {
	case g.Trust != TrustDSCP:
	case g.KeepOtherDSCPs:
		f.set(true, "dscp", `"keep"`, "other DSCPs stay as they are")
	default:
		f.set(len(others) > 0 || g.verifies("dscp"), "dscp", dscpTable(others), "DSCP = priority; the rest go to 0")
	}
}

func (f *formatter) queues(g *Group) {
	about := "lossless priorities"
	if g.PFC == 0 {
		about = "lossy RoCE"
	}
	f.set(g.PFC != dcb.SetOf(g.RoCE.Priority), "pfc", list(g.PFC.Priorities(), number), about)
	f.set(g.Pause != defaultPause(g.PFC) || g.verifies("pause"), "pause", quote(g.Pause), "global pause")
	f.set(g.ETS == nil, "ets", `"keep"`, "classes and their shares stay as they are")
	f.set(g.ETS != nil && (!maps.Equal(g.ETS, g.DefaultETS()) || g.verifies("ets")),
		"ets", table(g.ETS, formatShare), "priority = percent; the rest share 0's class")
}

func (f *formatter) extras(g *Group) {
	f.set(g.CableLength != 0, "cable_length", fmt.Sprintf(`"%dm"`, g.CableLength), "sizes PFC's headroom")
	f.set(g.App != nil, "app", fmt.Sprint(isTrue(g.App)), "APP entries that name RoCE's priority")
	f.set(len(g.RateLimit) > 0, "rate_limit", table(g.RateLimit, formatRate), "by priority")
	f.set(len(g.Buffers.Priority) > 0, "buffers.priority", table(g.Buffers.Priority, number), "priority = buffer")
	f.set(len(g.Buffers.Size) > 0, "buffers.size", table(g.Buffers.Size, formatSize), "by buffer")
	f.set(g.ECN != nil, "congestion.ecn", fmt.Sprint(isTrue(g.ECN)), "the NIC's DCQCN")
}

func (f *formatter) switches(sw Switch) {
	if len(sw.Config)+len(sw.Ports) == 0 {
		return
	}
	f.WriteString("\n[switch]\n")
	f.set(len(sw.Config) > 0, "config", list(sw.Config, quote), "relative to this file")
	for _, port := range slices.SortedFunc(maps.Keys(sw.Ports), text.Compare) {
		f.set(true, "ports."+tomlKey(port), quote(sw.Ports[port].String()), "")
	}
}

func number[T integer](n T) string { return fmt.Sprintf("%d", n) }

func formatShare(s Share) string {
	if s.Strict {
		return `"strict"`
	}
	return number(s.Percent)
}

// quote writes a TOML string, whose escapes are fewer than Go's.
func quote[T ~string](s T) string {
	var out strings.Builder
	for _, r := range string(s) {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\U%08X`, r)
		}
	}
	return `"` + out.String() + `"`
}

func tomlKey(name string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name != "" && strings.Trim(name, bare) == "" {
		return name
	}
	return quote(name)
}

func list[T any](items []T, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func oneOrList(globs Globs) string {
	if len(globs) == 1 {
		return quote(globs[0])
	}
	return list(globs, quote)
}

func inline(entries []string) string {
	if len(entries) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(entries, ", ") + " }"
}

func table[K ~uint8, V any](values map[K]V, format func(V) string) string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, number(key)+" = "+format(values[key]))
	}
	return inline(entries)
}

// dscpTable folds neighbours that go to one priority into a range.
func dscpTable(priorities map[dcb.DSCP]dcb.Priority) string {
	var entries []string
	for dscps := slices.Sorted(maps.Keys(priorities)); len(dscps) > 0; {
		first, run := dscps[0], 1
		for run < len(dscps) && dscps[run] == first+dcb.DSCP(run) && priorities[dscps[run]] == priorities[first] {
			run++
		}
		key := number(first)
		if run > 1 {
			key = quote(text.Ranges(dscps[:run]))
		}
		entries = append(entries, key+" = "+number(priorities[first]))
		dscps = dscps[run:]
	}
	return inline(entries)
}
