package sonic

import (
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/jsondoc"
)

// The tables that bear on RoCE.
const (
	tableMetadata      = "DEVICE_METADATA"
	tablePort          = "PORT"
	tableBindings      = "PORT_QOS_MAP"
	tableDSCP          = "DSCP_TO_TC_MAP"
	tablePCP           = "DOT1P_TO_TC_MAP"
	tableQueueMap      = "TC_TO_QUEUE_MAP"
	tableGroupMap      = "TC_TO_PRIORITY_GROUP_MAP"
	tablePauseGroup    = "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP"
	tablePauseQueue    = "MAP_PFC_PRIORITY_TO_QUEUE"
	tableQueue         = "QUEUE"
	tableScheduler     = "SCHEDULER"
	tableWRED          = "WRED_PROFILE"
	tableBufferGroup   = "BUFFER_PG"
	tableBufferProfile = "BUFFER_PROFILE"
	tableChannel       = "PORTCHANNEL"
	tableChannelMember = "PORTCHANNEL_MEMBER"
	tableChannelRouted = "PORTCHANNEL_INTERFACE"
	tableRouted        = "INTERFACE"
	tableVLANMember    = "VLAN_MEMBER"
	tableSubinterface  = "VLAN_SUB_INTERFACE"
	tableTunnel        = "VXLAN_TUNNEL"
)

func isRead(table string) bool {
	switch table {
	case tableMetadata, tablePort, tableBindings, tableDSCP, tablePCP, tableQueueMap, tableGroupMap, tablePauseGroup,
		tablePauseQueue, tableQueue, tableScheduler, tableWRED, tableBufferGroup, tableBufferProfile, tableChannel,
		tableChannelMember, tableChannelRouted, tableRouted, tableVLANMember, tableSubinterface, tableTunnel:
		return true
	}
	return false
}

// maxFields bounds an entry, which each port that refers to it searches. A DSCP map has 64.
const maxFields = 1024

// maxEntries bounds a table. 256 trunks that carry every VLAN come just short of it.
const maxEntries = 1 << 20

// A database is config_db with its layout (nested, flat, in parts) evened out.
type database struct {
	doc      *jsondoc.Doc
	tables   map[string][]entry // in file order; a key can come again, and then amends
	fields   []field            // the block that entries' fields are being cut from
	overfull error              // of an entry with more than maxFields
}

type entry struct {
	key    string
	line   fabric.Line
	fields []field
}

type field struct {
	name, value string
	line        fabric.Line // 0 if the field is absent
}

// get returns the last field of that name. A nil entry has none.
func (e *entry) get(name string) field {
	if e != nil {
		for i := len(e.fields) - 1; i >= 0; i-- {
			if e.fields[i].name == name {
				return e.fields[i]
			}
		}
	}
	return field{}
}

func load(text string) (*database, error) {
	doc, err := jsondoc.Open(text)
	if err != nil {
		return nil, err
	}
	db := &database{doc: doc, tables: map[string][]entry{}}
	for doc.More() {
		if err := doc.Elements(func() error { return doc.Members(db.top) }); err != nil {
			return nil, doc.Explain(err)
		}
	}
	return db, nil
}

func (db *database) top(name string) error {
	table, key, flat := strings.Cut(name, "|")
	switch {
	case name == "localhost" || strings.HasPrefix(name, "asic"): // a database for each chip
		return db.doc.Members(db.top)
	case !isRead(table):
		return db.doc.SkipValue()
	case flat:
		entries, err := db.entry(db.tables[table], key)
		db.tables[table] = entries
		return err
	}
	entries := db.tables[table]
	err := db.doc.Members(func(key string) (err error) {
		entries, err = db.entry(entries, key)
		return err
	})
	db.tables[table] = entries
	return err
}

func (db *database) entry(entries []entry, key string) ([]entry, error) {
	const block, roomy = 1024, 64
	if len(entries) == maxEntries {
		return nil, fmt.Errorf("a table has more than the limit of %d entries", maxEntries)
	}
	if cap(db.fields)-len(db.fields) < roomy {
		db.fields = make([]field, 0, block)
	}
	line, start := db.doc.Line(), len(db.fields)
	err := db.doc.Members(db.field)
	return append(entries, entry{key, line, db.fields[start:len(db.fields):len(db.fields)]}), err
}

func (db *database) field(name string) error {
	if name == "value" { // sonic-db-dump wraps the fields
		return db.doc.Members(db.field)
	}
	value, err := db.doc.Scalar()
	db.fields = append(db.fields, field{name, value, db.doc.Line()})
	return err
}

// named gives a table by key, each entry with its amendments.
func (db *database) named(table string) *fabric.Table[entry] {
	named := new(fabric.Table[entry])
	for _, e := range db.tables[table] {
		merged := named.Open(e.key)
		if merged.line == 0 {
			merged.key, merged.line = e.key, e.line
		}
		switch {
		case len(merged.fields)+len(e.fields) > maxFields:
			db.overfull = fmt.Errorf("line %d: an entry of %s has more than the limit of %d fields", e.line, table, maxFields)
		case merged.fields == nil:
			merged.fields = e.fields
		default:
			merged.fields = append(merged.fields, e.fields...)
		}
	}
	return named
}

// reference strips "[TABLE|name]", which old databases write, to the name.
func reference(f field) string {
	if inner, bracketed := strings.CutPrefix(f.value, "["); bracketed {
		return strings.TrimSuffix(inner[strings.IndexByte(inner, '|')+1:], "]")
	}
	return f.value
}

// items splits "3,4", and the source of a JSON list of them.
func items(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune(",[]\" \t\n", c) })
}
