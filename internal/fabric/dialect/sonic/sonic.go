// Package sonic reads and writes community SONiC's config_db.json.
package sonic

import (
	"errors"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/jsondoc"
)

// Dialect is community SONiC.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "sonic", Recognize: recognize, Read: read, PortName: portName, Write: write, Join: join}
}

func recognize(content string) bool {
	if jsondoc.Start(content) < 0 {
		return false
	}
	for _, table := range []string{tablePort, tableMetadata, tableQueue, tableDSCP, tableWRED} {
		if strings.Contains(content, `"`+table) {
			return true
		}
	}
	return false
}

func portName(typed string) (string, bool) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	number := strings.TrimLeft(typed, "ethrn ")
	kind := strings.TrimSpace(typed[:len(typed)-len(number)])
	n, err := strconv.ParseUint(number, 10, 16)
	name := "Ethernet" + strconv.FormatUint(n, 10)
	return name, err == nil && kind != "" && strings.HasPrefix(strings.ToLower(name), kind)
}

// defaultMTU is what portmgrd gives a port with none.
const defaultMTU = 9100

type reader struct {
	db    *database
	sw    *fabric.Switch
	ports fabric.Table[fabric.Port]
	// objects has the maps and profiles, by table.
	objects map[string]*fabric.Table[entry]
}

func read(content string) (*fabric.Switch, error) {
	db, err := load(content)
	if err != nil {
		return nil, err
	}
	if len(db.tables) == 0 {
		return nil, errors.New("this JSON has none of the tables of config_db.json")
	}
	r := &reader{db: db, sw: &fabric.Switch{}, objects: map[string]*fabric.Table[entry]{}}
	r.sw.Hostname = r.table(tableMetadata).Get("localhost").get("hostname").value
	if err := r.findPorts(); err != nil {
		return nil, err
	}
	r.readLinks()
	r.readBindings()
	r.readTunnel()
	r.readQueues()
	r.readBuffers()
	return r.sw, db.overfull
}

func (r *reader) table(name string) *fabric.Table[entry] {
	if r.objects[name] == nil {
		r.objects[name] = r.db.named(name)
	}
	return r.objects[name]
}

// follow returns the entry that f refers to. One that is not defined is reported, and is nil.
func (r *reader) follow(table string, f field) *entry {
	name := reference(f)
	e := r.table(table).Get(name)
	if e == nil && name != "" {
		r.sw.Warn(f.line, "%s names %.60q, which is not in %s", f.name, name, table)
	}
	return e
}

func (r *reader) notUnderstood(f field) {
	r.sw.NotUnderstood(f.line, strconv.Quote(f.name)+": "+strconv.Quote(f.value))
}

// findPorts takes them from PORT, and from PORT_QOS_MAP, since a rendered qos.json has no other.
func (r *reader) findPorts() error {
	for _, table := range []string{tablePort, tableBindings} {
		for _, e := range r.db.tables[table] {
			for name := range strings.SplitSeq(e.key, ",") {
				if name == "" || name == globalKey || name == "CPU" || strings.HasPrefix(name, "PortChannel") {
					continue
				}
				if port := r.ports.Open(name); port.Name == "" {
					// SONiC has no link-level flow control to turn on.
					*port = fabric.Port{Name: name, Line: e.line, Pause: fabric.Assume(false, 0)}
					r.sw.Ports = append(r.sw.Ports, port)
				}
				if len(r.sw.Ports) > fabric.MaxPorts {
					return fabric.ErrTooManyPorts
				}
			}
		}
	}
	return nil
}

func (r *reader) readTunnel() {
	tunnels := r.db.tables[tableTunnel]
	if len(tunnels) == 0 {
		return
	}
	tunnel := r.table(tableTunnel).Get(tunnels[0].key)
	r.sw.VTEP = &fabric.VTEP{Name: tunnel.key, Line: tunnel.line}
	// Only Enterprise SONiC has the field; elsewhere the chip decides.
	if mode := tunnel.get("qos-mode"); mode.line != 0 {
		r.sw.VTEP.Uniform = fabric.State(strings.EqualFold(mode.value, "uniform"), mode.line)
		r.sw.VTEP.Queues = fabric.PlainQueues(fabric.Fact[fabric.Share]{})
	}
}

func number(s string, most int) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	return n, err == nil && 0 <= n && n <= most
}
