package summary

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/jsondoc"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/report"
)

// Dialect reads a summary back.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "json", Recognize: recognize, Read: read}
}

// recognize looks for "schema" or "ports" at the top, where config_db.json has tables in capitals.
func recognize(text string) bool {
	doc, err := jsondoc.Open(text)
	if err != nil {
		return false
	}
	found := false
	_ = doc.Members(func(name string) error {
		if found = name == "ports" || name == "schema"; found || name != strings.ToLower(name) {
			return errors.New("settled")
		}
		return doc.SkipValue()
	})
	return found
}

func read(text string) (*fabric.Switch, error) {
	doc, err := jsondoc.Open(text)
	if err != nil {
		return nil, err
	}
	r := reader{doc: doc, sw: &fabric.Switch{}, named: map[string]bool{}}
	if err := doc.Members(r.member); err != nil {
		if _, isValue := errors.AsType[valueError](err); isValue {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		return nil, doc.Explain(err)
	}
	return r.sw, nil
}

// A valueError is about sound JSON that is no summary.
type valueError struct{ error }

type reader struct {
	doc   *jsondoc.Doc
	sw    *fabric.Switch
	named map[string]bool
	key   string      // of the top-level member being read
	line  fabric.Line // where the object being read starts
	err   error       // the first value out of range
}

// decode reads one value strictly, since a misspelt key would turn a failure into an unknown.
func decode[T any](r *reader, into *T) error {
	source, err := r.doc.ReadValue()
	if err != nil {
		return err
	}
	r.line = r.doc.Line() - fabric.Line(strings.Count(string(source), "\n"))
	decoder := json.NewDecoder(strings.NewReader(string(source)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if strings.HasPrefix(wrong.Value, "number ") { // What follows is text of the file, and is not to be quoted.
			r.fail("%s has something that is not a whole number in range", cmp.Or(wrong.Field, r.key))
		} else {
			r.fail("%s cannot be a JSON %s", cmp.Or(wrong.Field, r.key), wrong.Value)
		}
	} else if err != nil {
		r.fail("%w", err)
	}
	return r.err
}

func (r *reader) member(name string) (err error) {
	switch r.key = name; name {
	case "schema":
		var schema int
		if err = decode(r, &schema); err == nil && schema != report.Schema {
			err = fmt.Errorf("this is schema %d, and only %d is known", schema, report.Schema)
		}
	case "dialect":
		r.sw.Dialect = &fabric.Dialect{}
		err = decode(r, &r.sw.Dialect.Name)
	case "hostname":
		err = decode(r, &r.sw.Hostname)
	case "ports":
		err = r.doc.Elements(r.port)
	case "vxlan":
		err = r.vxlan()
	case "findings":
		var findings []finding.Finding
		err = decode(r, &findings)
		for _, f := range findings {
			r.sw.Warn(r.line, "%s: %s", f.Source, f.Message)
		}
	default:
		err = r.doc.SkipValue()
	}
	return cmp.Or(err, r.err)
}

func (r *reader) vxlan() error {
	var s *VXLAN
	if err := decode(r, &s); err != nil || s == nil {
		return err
	}
	r.sw.VTEP = &fabric.VTEP{Name: s.Name, Line: r.line, Uniform: r.flag(s.Uniform), Queues: new(fabric.Queues)}
	marks := r.set("ecn_queues", s.ECN)
	for q := range dcb.Priority(dcb.NumPriorities) {
		r.sw.VTEP.Queues[q].ECN = fabric.Derive(marks.Value.Has(q), marks)
	}
	return nil
}

func (r *reader) port() error {
	var s PortSummary
	if err := decode(r, &s); err != nil {
		return err
	}
	switch {
	case s.Name == "":
		return errors.New("a port has no name")
	case r.named[s.Name]:
		return fmt.Errorf("port %q is given twice", s.Name)
	case len(r.sw.Ports) == fabric.MaxPorts:
		return fabric.ErrTooManyPorts
	}
	p := &fabric.Port{
		Name: s.Name, Aliases: s.Aliases, Channel: s.Channel, Line: r.line, Shutdown: s.Shutdown, Speed: fabric.Speed(r.within("speed_mbit", s.Speed, 1e8)),
		PFC: r.set("pfc", s.PFC), Headroom: r.set("headroom", s.Headroom), Pause: r.flag(s.Pause),
	}
	r.named[s.Name] = true
	r.link(p, &s)
	r.ingress(p, &s)
	r.egress(p, &s)
	for _, caveat := range s.Caveats {
		p.Caveats = append(p.Caveats, fabric.Caveat{Step: fabric.StepOf(caveat.ID), Text: caveat.Text, Guess: caveat.Guess})
	}
	if s.Name == fabric.AnyPort {
		r.sw.Unnamed = fabric.Like(p)
	} else {
		r.sw.Ports = append(r.sw.Ports, p)
	}
	return r.err
}

func (r *reader) link(p *fabric.Port, s *PortSummary) {
	const greatestMTU = 1 << 20
	stated, ip := r.within("mtu", s.MTU, greatestMTU), r.within("ip_mtu", s.IPMTU, greatestMTU)
	if ip != 0 {
		p.MTU = fabric.State(fabric.MTU{Stated: cmp.Or(stated, ip), IP: ip, Tagged: cmp.Or(s.TagMTU, ip), Slack: s.MTUSlack}, r.line)
	} else if stated != 0 {
		p.MTU = fabric.State(fabric.UnsureMTU(stated), r.line)
	}
	if s.Mode != "" {
		modes := []fabric.Mode{fabric.Access, fabric.Trunk, fabric.Routed}
		i := slices.IndexFunc(modes, func(m fabric.Mode) bool { return strings.EqualFold(m.String(), s.Mode) })
		if i < 0 {
			r.fail("mode is %q, not access, trunk or routed", s.Mode)
			return
		}
		p.Mode = fabric.State(modes[i], r.line)
	}
	if s.VLANs == nil {
		return
	}
	p.Tagged = fabric.State(new(fabric.VLANSet), r.line)
	for span := range strings.FieldsFuncSeq(*s.VLANs, func(c rune) bool { return c == ',' || c == ' ' }) {
		from, to, _ := strings.Cut(span, "-")
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(cmp.Or(to, from))
		if errFirst != nil || errLast != nil {
			r.fail(`vlans has %q; write it as "10,20-29"`, span)
		}
		p.Tagged.Value.Set(first, last, true)
	}
}

func (r *reader) ingress(p *fabric.Port, s *PortSummary) {
	switch strings.ToLower(string(s.Trust)) {
	case "":
	case "null":
		p.Trust = fabric.State(fabric.TrustNone, r.line)
	case `"pcp"`:
		p.Trust, p.PCP = fabric.State(fabric.TrustPCP, r.line), fabric.SamePCP(r.line)
	case `"dscp"`:
		if p.Trust = fabric.State(fabric.TrustDSCP, r.line); s.PCP != nil {
			p.Trust.Value = fabric.TrustBoth
		}
	default:
		r.fail(`trust must be "dscp", "pcp" or null`)
	}
	if p.TrustsPCP = s.Policy != ""; s.Policy == "dscp" {
		p.Trust.Value |= fabric.TrustDSCP
	} else if p.TrustsPCP {
		p.Trust = fabric.Fact[fabric.Trust]{Line: r.line}
	}
	if s.DSCP != nil {
		p.DSCP = new(fabric.DSCPMap)
		fill(r, "dscp_to_priority", p.DSCP[:], s.DSCP)
	}
	if s.PCP != nil {
		p.PCP = new(fabric.PCPMap)
		fill(r, "pcp_to_priority", p.PCP[:], s.PCP)
	}
	if s.Pauses != nil {
		p.Pauses = new(fabric.PauseMap)
		for class, paused := range s.Pauses {
			p.Pauses[r.within("priority_pauses", class, fabric.NumClasses-1)] = r.set("priority_pauses", paused)
		}
	}
}

func (r *reader) egress(p *fabric.Port, s *PortSummary) {
	const lastClass = fabric.NumClasses - 1
	p.QueueOf, p.Queues = fabric.SameQueue(r.line), new(fabric.Queues)
	if s.Queues != nil {
		p.QueueOf = new(fabric.QueueMap)
		fill(r, "priority_to_queue", p.QueueOf[:], s.Queues)
	}
	if s.Stops != nil {
		p.Stops = new(fabric.StopMap)
		fill(r, "pause_to_queue", p.Stops[:], s.Stops)
	}
	// What is said of a class with no known queue is what all the queues had in common.
	queuesOf := func(field string, class int) []fabric.Egress {
		if queue := p.QueueOf[r.within(field, class, lastClass)]; queue.Known() {
			return p.Queues[queue.Value : queue.Value+1]
		}
		return p.Queues[:]
	}
	marks := r.set("ecn", s.ECN)
	for q := range p.Queues {
		p.Queues[q].ECN = fabric.Derive(false, marks)
	}
	for class := range fabric.NumClasses {
		weight, weighted := s.ETS[class]
		limits, limited := s.ECNBytes[class]
		queues := queuesOf("ets", class)
		for i := range queues {
			if strict := slices.Contains(s.Strict, class); strict || weighted {
				queues[i].Share = fabric.State(fabric.Share{Strict: strict, Weight: uint16(r.within("ets", weight, 1<<16-1))}, r.line)
			}
			if marks.Value.Has(dcb.Priority(class)) {
				queues[i].ECN.Value = true
			}
			if limited {
				queues[i].Thresholds = fabric.State(fabric.Thresholds{Min: fabric.Bytes(limits[0]), Max: fabric.Bytes(limits[1])}, r.line)
			}
		}
	}
	for class := range s.ETS {
		r.within("ets", class, lastClass)
	}
}

func fill[T ~uint8](r *reader, field string, table []fabric.Fact[T], entries map[int]int) {
	for key, value := range entries {
		table[r.within(field, key, len(table)-1)] = fabric.State(T(r.within(field, value, fabric.NumClasses-1)), r.line)
	}
}

func (r *reader) set(field string, numbers []int) (set fabric.Fact[dcb.PrioritySet]) {
	if numbers != nil {
		set = fabric.State(set.Value, r.line)
	}
	for _, n := range numbers {
		set.Value |= dcb.SetOf(dcb.Priority(r.within(field, n, dcb.NumPriorities-1)))
	}
	return set
}

func (r *reader) flag(on *bool) fabric.Fact[bool] {
	if on == nil {
		return fabric.Fact[bool]{}
	}
	return fabric.State(*on, r.line)
}

func (r *reader) within(field string, n, most int) int {
	if n < 0 || n > most {
		r.fail("%s has %d, which is not from 0 to %d", field, n, most)
		return 0
	}
	return n
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = valueError{fmt.Errorf(format, args...)}
	}
}
