package sonic

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
)

// A span is the key of a QUEUE or BUFFER_PG entry: "Ethernet0,Ethernet4|3-4", on a chassis after "host|asic|".
type span struct {
	host, ports string
	first, last int
}

func parseSpan(key string) (s span, ok bool) {
	bar := strings.LastIndexByte(key, '|')
	if bar < 0 {
		return s, false
	}
	from, to, _ := strings.Cut(key[bar+1:], "-")
	var okFirst, okLast bool
	s.first, okFirst = number(from, 1<<16)
	s.last, okLast = number(cmp.Or(to, from), 1<<16)
	s.ports = key[:bar]
	if bar = strings.LastIndexByte(s.ports, '|'); bar >= 0 {
		s.host, _, _ = strings.Cut(s.ports, "|")
		s.ports = s.ports[bar+1:]
	}
	return s, okFirst && okLast
}

// spans calls apply for each port of each entry of this line card.
func (r *reader) spans(table string, apply func(name string, s span, e *entry)) {
	card := r.lineCard()
	for i := range r.db.tables[table] {
		e := &r.db.tables[table][i]
		s, ok := parseSpan(e.key)
		if !ok {
			r.sw.NotUnderstood(e.line, table+"|"+e.key)
		} else if s.host == "" || strings.EqualFold(s.host, card) {
			for name := range strings.SplitSeq(s.ports, ",") {
				apply(name, s, e)
			}
		}
	}
}

// lineCard names this card in a chassis, whose keys list every card's ports.
// Only a card's own queues have schedulers.
func (r *reader) lineCard() string {
	for _, e := range r.db.tables[tableQueue] {
		if e.get("scheduler").line != 0 {
			s, _ := parseSpan(e.key)
			return cmp.Or(s.host, r.sw.Hostname)
		}
	}
	return r.sw.Hostname
}

func (r *reader) readQueues() {
	plain := fabric.PlainQueues(fabric.Guess(fabric.Share{Weight: 1}))
	for _, port := range r.sw.Ports {
		port.Queues = plain
	}
	shares, marks := map[string]fabric.Egress{}, map[string]fabric.Egress{}
	var last *entry
	var scheduler, wred field
	r.spans(tableQueue, func(name string, s span, e *entry) {
		var queues *fabric.Queues
		if port := r.ports.Get(name); port != nil {
			if port.Queues == plain {
				port.Queues = fabric.Copy(plain)
			}
			queues = port.Queues
		} else if vtep := r.sw.VTEP; vtep != nil && vtep.Name == name && vtep.Queues != nil {
			queues = vtep.Queues
		} else {
			return
		}
		if e != last {
			last, scheduler, wred = e, e.get("scheduler"), e.get("wred_profile")
		}
		for q := s.first; q <= min(s.last, fabric.NumQueues-1); q++ {
			if scheduler.value != "" {
				queues[q].Share = once(shares, scheduler, r.share).Share
			}
			if wred.value != "" {
				profile := once(marks, wred, r.marking)
				queues[q].ECN, queues[q].Thresholds = profile.ECN, profile.Thresholds
			} else if queues[q].ECN.Line == 0 {
				queues[q].ECN.Line = e.line
			}
		}
	})
}

// once translates each profile the first time that a queue refers to it.
func once(done map[string]fabric.Egress, ref field, translate func(field) fabric.Egress) fabric.Egress {
	egress, ok := done[ref.value]
	if !ok {
		egress = translate(ref)
		done[ref.value] = egress
	}
	return egress
}

func (r *reader) share(ref field) (egress fabric.Egress) {
	e := r.follow(tableScheduler, ref)
	kind, weight := e.get("type"), e.get("weight")
	n, isNumber := number(weight.value, 1<<16-1)
	switch upper := strings.ToUpper(kind.value); {
	case e == nil:
		egress.Share.Line = ref.line
	case upper == "STRICT":
		egress.Share = fabric.State(fabric.Share{Strict: true}, kind.line)
	case upper != "DWRR" && upper != "WRR" && upper != "":
		r.notUnderstood(kind)
		egress.Share.Line = kind.line
	case isNumber:
		egress.Share = fabric.State(fabric.Share{Weight: uint16(n)}, weight.line)
	case weight.line == 0:
		egress.Share = fabric.Assume(fabric.Share{Weight: 1}, e.line)
	default:
		r.notUnderstood(weight)
		egress.Share.Line = weight.line
	}
	return egress
}

// marking judges a WRED profile for green packets, which RoCE's are.
func (r *reader) marking(ref field) (egress fabric.Egress) {
	e := r.follow(tableWRED, ref)
	if e == nil {
		egress.ECN.Line = ref.line
		return egress
	}
	switch ecn := e.get("ecn"); strings.ToLower(ecn.value) {
	case "":
		egress.ECN = fabric.Assume(false, e.line)
	case "ecn_all", "ecn_green", "ecn_green_yellow", "ecn_green_red":
		egress.ECN = fabric.State(true, ecn.line)
	case "ecn_none", "ecn_yellow", "ecn_red", "ecn_yellow_red":
		egress.ECN = fabric.State(false, ecn.line)
	default:
		r.notUnderstood(ecn)
		egress.ECN.Line = ecn.line
	}
	upper := e.get("green_max_threshold")
	least, hasMin := number(e.get("green_min_threshold").value, 1<<40)
	most, hasMax := number(upper.value, 1<<40)
	if hasMin && hasMax {
		limits := fabric.Thresholds{Min: fabric.Bytes(least), Max: fabric.Bytes(most)}
		if percent, ok := number(e.get("green_drop_probability").value, 100); ok {
			limits.Probability = uint8(percent)
		}
		egress.Thresholds = fabric.State(limits, upper.line)
	}
	return egress
}

// readBuffers judges headroom only where the file settles it. In the traditional
// model, buffermgrd gives a lossless priority group its profile at run time.
func (r *reader) readBuffers() {
	type groups struct {
		lossless, lossy dcb.PrioritySet
		line, lossyLine fabric.Line
	}
	var of fabric.Table[groups]
	isLossless := map[string]bool{"NULL": true, "": true} // computed by the dynamic model
	for name, profile := range r.table(tableBufferProfile).All() {
		isLossless[name] = profile.get("xoff").line != 0 || profile.get("headroom_type").value == "dynamic"
	}
	var last *entry
	var lossless, defined bool
	r.spans(tableBufferGroup, func(name string, s span, e *entry) {
		if e != last {
			last = e
			lossless, defined = isLossless[reference(e.get("profile"))]
		}
		if !defined || r.ports.Get(name) == nil {
			return
		}
		var set dcb.PrioritySet
		for group := s.first; group <= min(s.last, dcb.NumPriorities-1); group++ {
			set |= dcb.SetOf(dcb.Priority(group))
		}
		if g := of.Open(name); lossless {
			g.lossless, g.lossy, g.line = g.lossless|set, g.lossy&^set, e.line
		} else if g.lossless, g.lossy = g.lossless&^set, g.lossy|set; set&r.ports.Get(name).PFC.Value != 0 {
			g.lossyLine = e.line
		}
	})
	dynamic := r.table(tableMetadata).Get("localhost").get("buffer_model").value == "dynamic"
	for name, g := range of.All() {
		port := r.ports.Get(name)
		ownGroups := len(r.db.tables[tablePauseGroup]) > 0 // group n may not be priority n's
		switch pfc := port.PFC.Value; {
		case ownGroups || port.Pauses == nil:
		case dynamic || pfc&^g.lossless == 0:
			port.Headroom = fabric.State(g.lossless, cmp.Or(g.lossyLine, g.line))
		case pfc&g.lossy != 0:
			port.Headroom = fabric.State(pfc&^g.lossy, g.lossyLine)
		}
	}
}
