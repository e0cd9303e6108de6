package policy

import (
	"math"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/rdma"
)

const (
	maxPriority dcb.Priority = dcb.NumPriorities - 1
	maxDSCP     dcb.DSCP     = dcb.NumDSCPs - 1
	maxVLAN     VLANID       = 4094
	leastMTU                 = 68 // RFC 791
)

// A groupReader turns one [ports.NAME] table into a Group.
type groupReader struct {
	*parser
	*Group
	table *node
	at    map[string]*node // by dotted key
}

func (p *parser) group(table *node) *Group {
	r := groupReader{parser: p, table: table, Group: &Group{Name: table.name}}
	r.index()
	r.readMatch()
	readNumber(p, r.at["count"], 1, math.MaxUint16, &r.Count)
	r.VerifyOnly = isTrue(p.flag(r.at["verify_only"]))
	readNumber(p, r.at["mtu"], leastMTU, math.MaxUint16, &r.MTU)
	if r.at["ipoib"] != nil {
		readChoice(p, r.at["ipoib.mode"], &r.IPoIB, rdma.Connected, rdma.Datagram)
		r.checkIPoIB()
		return r.Group
	}
	r.dropWhatAVFInherits()
	r.readRoCE()
	r.readFlowControl()
	r.readMarking()
	r.readETS()
	r.readExtras()
	r.checkEthernet()
	return r.Group
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// index finds every key of the group, and records where it is.
func (r *groupReader) index() {
	r.at = r.keys(r.table, "ports")
	for _, parent := range keysOf("ports") {
		n, subkeys := r.at[parent], keysOf(parent)
		if n == nil || subkeys == nil || parent == "cnp" && n.kind == unstable.Bool {
			continue
		}
		if r.isTable(n, parent+"."+subkeys[0]+" = ...") {
			for key, child := range r.keys(n, parent) {
				r.at[parent+"."+key] = child
			}
		}
	}
	r.Sources = map[string]string{"": r.source(r.table)}
	for key, n := range r.at {
		r.Sources[key] = r.source(n)
	}
}

func (r *groupReader) readMatch() {
	r.Match = Match{
		Name:     r.selector(r.at["match.name"], asTyped),
		Driver:   r.selector(r.at["match.driver"], asTyped),
		PCI:      r.selector(r.at["match.pci"], asPCI),
		MAC:      r.selector(r.at["match.mac"], asMAC),
		RDMA:     r.selector(r.at["match.rdma"], asTyped),
		Bond:     r.selector(r.at["match.bond"], asTyped),
		Exclude:  r.globs(r.at["match.exclude"], asTyped),
		Function: PF,
	}
	readChoice(r.parser, r.at["match.function"], &r.Match.Function, PF, VF)
	r.checkMatch()
}

func (r *groupReader) readRoCE() {
	roce := RoCE{Version: rdma.V2, Priority: DefaultPriority}
	readListed(r.parser, r.at["roce.version"], &roce.Version, rdma.V1, rdma.V2)
	readNumber(r.parser, r.at["roce.priority"], 0, maxPriority, &roce.Priority)
	readListed(r.parser, r.at["roce.mtu"], &roce.MTU, 256, 512, 1024, 2048, 4096)
	readNumber(r.parser, r.at["roce.vlan"], 1, maxVLAN, &roce.VLAN)
	if roce.Version == rdma.V2 {
		roce.DSCP = DefaultDSCP
		roce.KeepToS = r.at["roce.tos"].says("keep")
		givesToS := !roce.KeepToS && readNumber(r.parser, r.at["roce.tos"], 0, math.MaxUint8, &roce.ToS)
		if !r.readDSCP("roce.dscp", &roce.DSCP) && givesToS {
			roce.DSCP = roce.ToS.DSCP()
		}
		if !givesToS {
			roce.ToS = rdma.ToSFor(roce.DSCP)
		}
	}
	override := "tos"
	readChoice(r.parser, r.at["roce.traffic_class"], &override, "tos", "keep")
	roce.KeepTrafficClass = override == "keep"
	r.RoCE = roce
}

// readDSCP knows the usual slip, a ToS byte such as 106.
func (r *groupReader) readDSCP(key string, into *dcb.DSCP) bool {
	n := r.at[key]
	if n == nil {
		return false
	}
	if tos, err := strconv.ParseUint(n.text, 0, 8); err == nil && tos > uint64(maxDSCP) {
		r.fail(n, "%s must be from 0 to %d, not %d; if that is the whole ToS byte, its DSCP is %d", n, maxDSCP, tos, rdma.ToS(tos).DSCP())
		return false
	}
	return readNumber(r.parser, n, 0, maxDSCP, into)
}

func (r *groupReader) readFlowControl() {
	r.DCBX = Host
	readChoice(r.parser, r.at["dcbx"], &r.DCBX, Host, Firmware)
	switch n := r.at["pfc"]; {
	case n == nil:
		r.PFC = dcb.SetOf(r.RoCE.Priority)
	case n.kind != unstable.Array:
		r.mustBe(n, "a list of priorities, such as [3], or [] for lossy RoCE")
	default:
		for _, item := range n.children {
			if priority, ok := upTo(r.parser, maxPriority)(item); ok {
				if r.PFC.Has(priority) {
					r.fail(item, "pfc names priority %d twice: list the priorities themselves, such as [3], not a flag for each", priority)
					break
				}
				r.PFC |= dcb.SetOf(priority)
			}
		}
	}
	r.Pause = defaultPause(r.PFC)
	readChoice(r.parser, r.at["pause"], &r.Pause, PauseOff, PauseOn, PauseKeep)
}

func (r *groupReader) readMarking() {
	r.Trust = defaultTrust(r.RoCE.Version)
	readChoice(r.parser, r.at["trust"], &r.Trust, TrustDSCP, TrustPCP)
	if r.RoCE.Version == rdma.V1 {
		return
	}
	var named map[dcb.DSCP]dcb.Priority
	if r.KeepOtherDSCPs = r.at["dscp"].says("keep"); !r.KeepOtherDSCPs {
		keys := numbering{"DSCP", dcb.NumDSCPs, `{ 24 = 3 }, or "keep"`}
		named = readNumbered[dcb.DSCP](r.parser, r.at["dscp"], keys, upTo(r.parser, maxPriority))
	}
	r.readCNP(named)
	if r.Trust == TrustDSCP {
		r.DSCP = map[dcb.DSCP]dcb.Priority{r.RoCE.DSCP: r.RoCE.Priority}
		if r.CNP != nil && r.CNP.DSCP != r.RoCE.DSCP {
			r.DSCP[r.CNP.DSCP] = r.CNP.Priority
		}
		for dscp, priority := range named {
			r.DSCP[dscp] = priority
		}
		r.checkEntries(named)
	}
}

func (r *groupReader) turnsOffCNP() bool {
	n := r.at["cnp"]
	return n != nil && n.kind == unstable.Bool && n.text == "false"
}

func (r *groupReader) readCNP(named map[dcb.DSCP]dcb.Priority) {
	if r.turnsOffCNP() {
		return
	}
	cnp := &CNP{DSCP: usualCNPDSCP}
	givesDSCP := r.readDSCP("cnp.dscp", &cnp.DSCP)
	if !readNumber(r.parser, r.at["cnp.priority"], 0, maxPriority, &cnp.Priority) {
		cnp.Priority = defaultCNPPriority(r.RoCE, cnp.DSCP, named)
	} else if !givesDSCP {
		cnp.DSCP = defaultCNPDSCP(r.RoCE, cnp.Priority, named)
	}
	r.CNP = cnp
}

func byPriority(example string) numbering { return numbering{"priority", dcb.NumPriorities, example} }

func (r *groupReader) readETS() {
	n := r.at["ets"]
	switch {
	case n == nil:
		r.ETS = r.DefaultETS()
		return
	case n.says("keep"):
		return
	}
	r.ETS = readNumbered[dcb.Priority](r.parser, n, byPriority(`{ 0 = 50, 3 = 50, 6 = "strict" }, or "keep"`), r.share)
	if n.faulty {
		return
	}
	if r.ETS == nil {
		r.fail(n, `ets is empty: leave it out for the default, or write "keep" to leave the NIC's alone`)
		return
	}
	total, shared := 0, false
	for _, share := range r.ETS {
		total += int(share.Percent)
		shared = shared || !share.Strict
	}
	if _, named := r.ETS[0]; !named && total <= wholeLink {
		r.ETS[0] = Share{Percent: uint8(wholeLink - total)}
	} else if shared && total != wholeLink {
		r.fail(n, "the shares of ets total %d, and must total %d", total, wholeLink)
	}
}

func (r *groupReader) share(n *node) (Share, bool) {
	if n.says("strict") {
		return Share{Strict: true}, true
	}
	if _, err := strconv.Atoi(n.text); err != nil && n.kind != unstable.Integer {
		if number, isPercent := strings.CutSuffix(n.text, "%"); isPercent {
			r.fail(n, "%s must be a number: write %s without quotes or %%", n, clip(number))
		} else {
			r.mustBe(n, `a whole percentage or "strict"`)
		}
		return Share{}, false
	}
	percent, ok := upTo[uint8](r.parser, wholeLink)(n)
	return Share{Percent: percent}, ok
}

func (r *groupReader) readExtras() {
	r.CableLength = r.length(r.at["cable_length"])
	r.App = r.flag(r.at["app"])
	r.ECN = r.flag(r.at["congestion.ecn"])
	r.RateLimit = readNumbered[dcb.Priority](r.parser, r.at["rate_limit"], byPriority(`{ 0 = "10Gbit" }`), r.rate)
	r.Buffers = Buffers{
		Priority: readNumbered[dcb.Priority](r.parser, r.at["buffers.priority"], byPriority("{ 3 = 1 }"), upTo[uint8](r.parser, dcb.NumBuffers-1)),
		Size:     readNumbered[uint8](r.parser, r.at["buffers.size"], numbering{"buffer", dcb.NumBuffers, `{ 1 = "256KiB" }`}, r.size),
	}
}
