package sonic

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
)

// globalKey is the entry of PORT_QOS_MAP that binds a DSCP map to the whole switch.
const globalKey = "global"

// The fields of PORT_QOS_MAP.
const (
	bindDSCP       = "dscp_to_tc_map"
	bindPCP        = "dot1p_to_tc_map"
	bindQueue      = "tc_to_queue_map"
	bindGroup      = "tc_to_pg_map"
	bindPauseGroup = "pfc_to_pg_map"
	bindPauseQueue = "pfc_to_queue_map"
	bindPFC        = "pfc_enable"
)

// maps translates each named map once, for all the ports that bind it.
type maps struct {
	*reader
	dscp    map[*entry]*fabric.DSCPMap
	pcp     map[*entry]*fabric.PCPMap
	queueOf map[*entry]*fabric.QueueMap
	stops   map[*entry]*fabric.StopMap
	pauses  map[[2]*entry]*fabric.PauseMap
}

func (r *reader) readBindings() {
	m := maps{
		r, map[*entry]*fabric.DSCPMap{}, map[*entry]*fabric.PCPMap{}, map[*entry]*fabric.QueueMap{nil: fabric.SameQueue(0)},
		map[*entry]*fabric.StopMap{}, map[[2]*entry]*fabric.PauseMap{},
	}
	// Old files have lists of ports for keys.
	bound := map[string]*entry{}
	for _, e := range r.db.tables[tableBindings] {
		kept := e
		kept.fields = lastOfEach(e.fields)
		for name := range strings.SplitSeq(e.key, ",") {
			if earlier := bound[name]; earlier != nil {
				bound[name] = &entry{line: earlier.line, fields: lastOfEach(slices.Concat(earlier.fields, kept.fields))}
			} else {
				bound[name] = &kept
			}
		}
	}
	global := bound[globalKey].get(bindDSCP)
	for _, port := range r.sw.Ports {
		m.bind(port, bound[port.Name], global)
	}
}

// lastOfEach keeps an entry that many ports share, or that is amended often, short.
func lastOfEach(fields []field) []field {
	names := [...]string{bindDSCP, bindPCP, bindQueue, bindGroup, bindPauseGroup, bindPauseQueue, bindPFC}
	if len(fields) <= 2*len(names) {
		return fields
	}
	var last []field
	for _, name := range names {
		last = append(last, (&entry{fields: fields}).get(name))
		last[len(last)-1].name = name
	}
	return last
}

func (m *maps) bind(port *fabric.Port, e *entry, global field) {
	var head fabric.Line
	if e != nil {
		head = e.line
	}
	// There is no field for trust: a port trusts what it has a map for.
	port.Trust = fabric.Assume(fabric.TrustNone, head)
	if f := e.get(bindPCP); m.follow(tablePCP, f) != nil {
		port.Trust = fabric.State(fabric.TrustPCP, f.line)
		port.PCP = translated(m.pcp, m.follow(tablePCP, f), func(t *fabric.PCPMap, e *entry) { fill(m.reader, t[:], e) })
	}
	f := e.get(bindDSCP)
	if f.value == "" {
		f = global
	}
	if named := m.follow(tableDSCP, f); named != nil {
		port.Trust = fabric.State(port.Trust.Value|fabric.TrustDSCP, f.line)
		port.DSCPName = named.key
		port.DSCP = translated(m.dscp, named, func(t *fabric.DSCPMap, e *entry) { fill(m.reader, t[:], e) })
	}
	port.QueueOf = translated(m.queueOf, m.follow(tableQueueMap, e.get(bindQueue)), func(t *fabric.QueueMap, e *entry) { fill(m.reader, t[:], e) })
	if named := m.follow(tablePauseQueue, e.get(bindPauseQueue)); named != nil {
		port.Stops = translated(m.stops, named, func(t *fabric.StopMap, e *entry) { fill(m.reader, t[:], e) })
	}
	port.PFC = m.pfc(e.get(bindPFC), head)
	if groups := m.follow(tableGroupMap, e.get(bindGroup)); groups != nil {
		port.Pauses = translated(m.pauses, [2]*entry{groups, m.follow(tablePauseGroup, e.get(bindPauseGroup))}, m.fillPauses)
	} else if port.PFC.Value != 0 {
		port.Headroom.Line = head // the chip decides which priority group a class gets
	}
	// A map that is missing may be in another file, such as qos.json.
	for _, b := range [...]struct {
		field field
		table string
		steps fabric.Step
	}{
		{f, tableDSCP, fabric.StepTrust | fabric.StepClassify},
		{e.get(bindQueue), tableQueueMap, fabric.StepQueue},
	} {
		if b.field.value != "" && m.follow(b.table, b.field) == nil {
			port.Forget(b.steps, b.field.line)
		}
	}
}

func translated[K comparable, T any](done map[K]*T, key K, translate func(*T, K)) *T {
	if done[key] == nil {
		done[key] = new(T)
		translate(done[key], key)
	}
	return done[key]
}

// fill translates a map of numbers. SAI gives 0 to the keys that it leaves out.
func fill[T ~uint8](r *reader, table []fabric.Fact[T], e *entry) {
	fabric.Fill(table, fabric.Assume(T(0), e.line))
	for _, f := range e.fields {
		key, isKey := number(f.name, len(table)-1)
		value, isValue := number(f.value, fabric.NumClasses-1)
		switch {
		case isKey && isValue:
			table[key] = fabric.State(T(value), f.line)
		case isKey:
			r.notUnderstood(f)
			table[key] = fabric.Fact[T]{Line: f.line}
		case f.name != "NULL":
			r.notUnderstood(f)
		}
	}
}

// fillPauses takes a map from class to priority group, and perhaps one from
// priority to group. Without the second, group n pauses priority n.
func (m *maps) fillPauses(pauses *fabric.PauseMap, named [2]*entry) {
	var groupOfClass [fabric.NumClasses]fabric.Fact[uint8]
	var groupOfPriority [dcb.NumPriorities]fabric.Fact[uint8]
	fill(m.reader, groupOfClass[:], named[0])
	for p := range groupOfPriority {
		groupOfPriority[p].Value = uint8(p)
	}
	if named[1] != nil {
		fill(m.reader, groupOfPriority[:], named[1])
	}
	for class, group := range groupOfClass {
		pauses[class] = fabric.Derive(dcb.PrioritySet(0), group)
		for p, other := range groupOfPriority {
			if other.Value == group.Value {
				pauses[class].Value |= dcb.SetOf(dcb.Priority(p))
			}
		}
	}
}

func (r *reader) pfc(f field, head fabric.Line) fabric.Fact[dcb.PrioritySet] {
	if f.line == 0 {
		return fabric.Assume(dcb.PrioritySet(0), head)
	}
	var set dcb.PrioritySet
	for item := range strings.SplitSeq(f.value, ",") {
		if p, ok := number(item, dcb.NumPriorities-1); ok {
			set |= dcb.SetOf(dcb.Priority(p))
		} else if f.value != "" {
			r.notUnderstood(f)
			return fabric.Fact[dcb.PrioritySet]{Line: f.line}
		}
	}
	return fabric.State(set, f.line)
}
