package iface_test

import (
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

// The tests read a small dialect that is made of the package's own parts.

var kinds = cli.Kinds{{Name: "Ethernet"}, {Name: "port-channel", Role: cli.Aggregate}, {Name: "Vlan", Role: cli.VLAN}}

type settings struct {
	pfc      fabric.Fact[dcb.PrioritySet]
	classMap iface.Name // what it takes goes to class 3
}

type reader struct {
	iface.File[settings]
	classMaps cli.Table[iface.ClassMap]
	classMap  *iface.ClassMap
}

func grammar() *cli.Grammar[*reader] {
	g := cli.NewGrammar[*reader](kinds)
	g.On("hostname <word>", (*reader).SetHostname)
	port := g.Block("[no] interface <ports>", (*reader).Select)
	g.SkipAfter("interface <word> ...", (*reader).SelectOther)
	port.On("[no] mtu ; <68-9216>", (*reader).SetMTU)
	port.On("[no] shutdown", (*reader).SetShutdown)
	port.On("[no] speed ; <word>", (*reader).SetSpeed)
	port.On("[no] channel-group ; <word>", (*reader).Join)
	port.On("[no] member <ports>", (*reader).AddMembers)
	port.On("[no] flowcontrol <receive|send> ; <on|off|desired>", (*reader).SetFlowControl)
	port.On("[no] switchport", (*reader).SetSwitched)
	port.On("trunk", func(r *reader, l *cli.Line) { r.SetMode(fabric.Trunk, l) })
	port.On("[no] allowed "+iface.AllowedVLANs, (*reader).SetAllowed)
	port.On("[no] tagged ; <vlans>", (*reader).SetTagged)
	port.On("[no] native ; <n>", (*reader).SetNative)
	g.On("[no] vlan <vlans>", (*reader).CreateVLANs)
	port.On("[no] access ; <n>", (*reader).SetAccess)
	port.On("[no] address", (*reader).SetAddress)
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepMTU, "bogus")
	port.On("encapsulation <vlans>", (*reader).Terminate)
	iface.Set(port, "[no] pfc ; <0-7,>", func(s *settings, l *cli.Line) {
		s.pfc = iface.Setting(iface.Priorities(l.Args[0].Set), l)
	})
	iface.Set(port, "classify <word>", func(s *settings, l *cli.Line) { s.classMap = iface.Stated(l.Args[0].Word, l) })
	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "pfc")
	classMap := g.Block("[no] class-map <word>", func(r *reader, l *cli.Line) {
		r.classMap = iface.Define(&r.Current, &r.classMaps, l.Args[0].Word, l)
	})
	classMap.On("[no] dscp ; <dscps>", func(r *reader, l *cli.Line) { r.classMap.MatchDSCP(l) })
	classMap.On("[no] cos ; <0-7,>", func(r *reader, l *cli.Line) { r.classMap.MatchPCP(l) })
	iface.Unclear(classMap, (*reader).DoubtCurrent, fabric.StepsIngress, "")
	return g
}

func (r *reader) resolveQoS(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[settings]) {
	p.PFC = own.QoS.pfc.Or(channel.QoS.pfc)
	name := own.QoS.classMap
	if classMap := iface.Follow(res, &r.classMaps, name, "class-map", fabric.StepsIngress); classMap != nil {
		var classifier iface.Classifier
		classifier.Add(&classMap.Match, fabric.State(fabric.Class(3), name.Line))
		base := iface.Ingress{Trust: fabric.Assume(fabric.TrustDSCP, 0), DSCP: fabric.DSCPByEights(0)}
		classifier.Classify(res, p, name.Line, base)
	}
}

func dialect(lesserMTU bool) *fabric.Dialect {
	read := func(text string) (*fabric.Switch, error) {
		r := &reader{File: iface.File[settings]{Kinds: kinds}}
		if err := grammar().Read(text, r); err != nil {
			return nil, err
		}
		for _, i := range r.Interfaces.All() {
			i.OpenTrunk(1)
		}
		sw := r.Resolve(iface.Defaults{MTU: iface.Default(&r.Switch, 1500), LesserMTU: lesserMTU}, r.resolveQoS)
		r.CapBySubinterfaces(sw.Ports, fabric.Fact[int]{})
		return sw, nil
	}
	return &fabric.Dialect{Name: "test", Read: read, PortName: kinds.PhysicalName}
}

const (
	port   = "interface e1\n"
	member = port + " mtu 4000\n channel-group 5\n"
	trunk  = port + " trunk\n"
)

func TestLink(t *testing.T) {
	ifacetest.Run(t, dialect(false), "Ethernet1", []ifacetest.Case{
		{Name: "range", Text: "interface e1-4\n mtu 9000\n speed 100000\n shutdown",
			Want: `{"mtu": 9000, "speed_mbit": 100000, "shutdown": true}`},
		{Name: "default in a whole file", Text: "hostname a\n" + port + " mtu 9000\n no mtu", Want: `{"mtu": 1500}`},
		{Name: "default in a fragment", Text: port, Want: `{"mtu": "?"}`},
		{Name: "reset", Text: port + " pfc 3\nno interface e1", Want: `{"pfc": "?"}`},
		{Name: "channel", Text: member + "interface po5\n mtu 9000\n pfc 3",
			Want: `{"channel": "port-channel5", "mtu": 9000, "pfc": [3]}`},
		{Name: "deleted channel", Text: member + "interface po5\n mtu 9000\nno interface po5", Want: `{"mtu": 4000}`},
		{Name: "missing channel", Text: "hostname a\n" + member + " no mtu", Want: `{"mtu": "?"}`},
		{Name: "listed member", Text: "interface po5\n member e1-2", Want: `{"channel": "port-channel5"}`},
		{Name: "pause one way", Text: port + " flowcontrol send on\n flowcontrol receive off", Want: `{"pause": true}`},
		{Name: "no pause", Text: port + " flowcontrol receive off", Want: `{"pause": false}`},
		{Name: "negotiated pause", Text: port + " flowcontrol receive desired", Want: `{"pause": "?"}`},
	})
	ifacetest.Run(t, dialect(true), "Ethernet1", []ifacetest.Case{
		{Name: "lesser MTU", Text: member + "interface po5\n mtu 9000", Want: `{"mtu": 4000}`},
		{Name: "unsure default of the channel", Text: member + "interface po5", Want: `{"mtu": "?"}`},
	})
}

func TestVLANs(t *testing.T) {
	const subinterface = "interface e1.7\n encapsulation 7\n"
	ifacetest.Run(t, dialect(false), "Ethernet1", []ifacetest.Case{
		{Name: "no list", Text: trunk, Want: `{"mode": "trunk", "vlans": "2-4094"}`},
		{Name: "list", Text: trunk + " allowed 5\n allowed 10-12\n allowed add 20\n allowed remove 11",
			Want: `{"vlans": "10,12,20"}`},
		{Name: "except", Text: trunk + " allowed except 3-4094", Want: `{"vlans": "2"}`},
		{Name: "list taken back", Text: trunk + " allowed 5\n no allowed", Want: `{"vlans": "2-4094"}`},
		{Name: "native", Text: trunk + " tagged 9\n no tagged\n tagged 1-3\n native 2", Want: `{"vlans": "1,3"}`},
		{Name: "routed", Text: trunk + " no switchport", Want: `{"mode": "routed"}`},
		{Name: "switched", Text: port + " switchport", Want: `{"mode": "access"}`},
		{Name: "of the channel", Text: member + "interface po5\n trunk\n allowed 9", Want: `{"vlans": "9"}`},
		{Name: "subinterface", Text: trunk + " mtu 9000\n allowed 5\n" + subinterface + " mtu 4000",
			Want: `{"vlans": "5,7", "ip_mtu": 9000, "tagged_ip_mtu": 4000}`},
		{Name: "subinterfaces that differ", Want: `{"mtu": "?"}`,
			Text: port + " mtu 9000\n" + subinterface + " mtu 4000\ninterface e1.8\n mtu 9000"},
	})
}

func TestClassifying(t *testing.T) {
	const attached = port + " classify a\nclass-map a\n"
	ifacetest.Run(t, dialect(false), "Ethernet1", []ifacetest.Case{
		{Name: "over the port's map", Text: attached + " dscp 40-41\n no dscp 41",
			Want: `{"trust": "dscp", "dscp_to_priority": {"40": 3, "41": 5}}`},
		{Name: "emptied", Text: attached + " dscp 40\n no dscp", Want: `{"dscp_to_priority": {"40": 5}}`},
		{Name: "the tag may decide", Text: attached + " dscp 40\n cos 3",
			Want: `{"dscp_to_priority": {"40": 3, "41": "?"}}`},
	})
}

func TestDoubtsReachOnlyWhatTheyCouldAffect(t *testing.T) {
	const good = port + " mtu 9000\n pfc 3\n"
	ifacetest.Run(t, dialect(false), "Ethernet1", []ifacetest.Case{
		{Name: "own line", Text: good + " pfc odd", Want: `{"pfc": "?", "mtu": 9000}`, Remarks: []fabric.Line{4}},
		{Name: "another port's", Text: good + "interface e2\n pfc x", Want: `{"pfc": [3]}`, Remarks: []fabric.Line{5}},
		{Name: "the channel's", Text: good + " channel-group 5\ninterface po5\n pfc odd",
			Want: `{"pfc": "?"}`, Remarks: []fabric.Line{6}},
		{Name: "unreadable port", Text: good + "interface Eth1/x", Want: `{"mtu": "?"}`, Remarks: []fabric.Line{4}},
		{Name: "other interface", Text: good + "interface mgmt0\n mtu 1500", Want: `{"mtu": 9000}`},
		{Name: "members of a port", Text: good + " member e2", Want: `{"mtu": "?"}`, Remarks: []fabric.Line{4}},
		{Name: "undefined", Text: good + " classify a", Want: `{"trust": "?", "pfc": [3]}`, Remarks: []fabric.Line{4}},
		{Name: "in a definition", Text: good + " classify a\nclass-map a\n dscp 26\n odd",
			Want: `{"dscp_to_priority": "?", "pfc": [3]}`, Remarks: []fabric.Line{7}},
	})
}
