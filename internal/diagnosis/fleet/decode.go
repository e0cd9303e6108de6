package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
)

// decode keeps what fleet compares. Nearly all of a report is findings that
// pass, and fastjson steps over those without allocating.
func decode(parser *fastjson.Parser, object []byte) (*report.Report, error) {
	root, err := parser.ParseBytes(object)
	if err != nil {
		return nil, errors.New("is not valid JSON")
	}
	var d decoder
	switch schema := d.number(root, "schema"); {
	case schema > report.Schema:
		return nil, fmt.Errorf("has schema %d, and this roce-host reads %d: run fleet with the newer version", schema, report.Schema)
	case schema != report.Schema || !root.Exists("findings") || root.Exists("steps"):
		return nil, errors.New("is not a report of check --json")
	}
	r := &report.Report{Host: d.text(root, "host"), PolicySHA256: d.text(root, "policy_sha256")}
	for _, v := range d.list(root, "findings") {
		if string(v.GetStringBytes("status")) == string(finding.Pass) {
			continue
		}
		f := finding.Finding{ID: finding.ID(d.text(v, "id")), Port: d.text(v, "port"), Status: finding.Status(d.text(v, "status"))}
		if d.err == nil && (f.ID == "" || !slices.Contains(finding.Statuses(), f.Status)) {
			d.err = errors.New("has a finding without an id, or with an unknown status")
		}
		if d.err != nil {
			return nil, d.err
		}
		r.Findings = append(r.Findings, f)
	}
	for _, v := range d.list(root, "ports") {
		if r.Ports = append(r.Ports, d.port(v)); d.err != nil {
			break
		}
	}
	return r, d.err
}

// A decoder remembers its first fault. A field that is absent or null is zero.
type decoder struct{ err error }

func (d *decoder) fail(key, must string) {
	if d.err == nil {
		d.err = fmt.Errorf("has a field %q that is not %s", key, must)
	}
}

func field(v *fastjson.Value, key string) *fastjson.Value {
	if v = v.Get(key); v == nil || v.Type() == fastjson.TypeNull {
		return nil
	}
	return v
}

func (d *decoder) text(v *fastjson.Value, key string) string {
	if v = field(v, key); v == nil {
		return ""
	}
	s, err := v.StringBytes()
	if err != nil || len(s) > maxValue {
		d.fail(key, fmt.Sprintf("text of at most %d bytes", maxValue))
		return ""
	}
	return string(s)
}

func (d *decoder) number(v *fastjson.Value, key string) int {
	if v = field(v, key); v == nil {
		return 0
	}
	n, err := v.Int()
	if err != nil {
		d.fail(key, "a whole number")
	}
	return n
}

func (d *decoder) list(v *fastjson.Value, key string) []*fastjson.Value {
	if v = field(v, key); v == nil {
		return nil
	}
	items, err := v.Array()
	if err != nil {
		d.fail(key, "a list")
	}
	return items
}

func (d *decoder) port(v *fastjson.Value) report.PortFacts {
	port := report.PortFacts{
		Name:          d.text(v, "name"),
		Driver:        d.text(v, "driver"),
		DriverVersion: d.text(v, "driver_version"),
		Firmware:      d.text(v, "firmware"),
		Board:         d.text(v, "board"),
		SpeedMbit:     d.number(v, "speed_mbit"),
		MTU:           d.number(v, "mtu"),
		RDMAMTU:       d.number(v, "rdma_mtu"),
	}
	if port.Name == "" {
		d.fail("name", "a port's name")
	}
	if field(v, "gid_index") != nil {
		port.GIDIndex = new(d.number(v, "gid_index"))
	}
	return port
}

// A fingerprint is the same for decoded reports that differ only in their host.
type fingerprint [sha256.Size]byte

func fingerprintOf(r *report.Report) fingerprint {
	anonymous := *r
	anonymous.Host = ""
	encoded, _ := json.Marshal(anonymous) // strings and numbers cannot fail
	return sha256.Sum256(encoded)
}
