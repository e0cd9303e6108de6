package fabric

import (
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/policy"
)

func TestTreatments(t *testing.T) {
	everything, ofRoCE := Traffic{All: true}, Traffic{Classes: []Class{3}}
	byPCP := Treatment{Action: Police, On: Traffic{PCPs: dcb.SetOf(3)}}
	toDSCP := func(d dcb.DSCP) Treatment { return Treatment{Action: Rewrite, On: ofRoCE, DSCP: State(d, 0)} }
	for _, c := range []struct {
		name, policy string
		treatment    Treatment
		want         string
	}{
		{"RoCE's class is policed", "", Treatment{Action: Police, On: ofRoCE, Rate: Gbit}, "rate warn 40"},
		{"another class is", "", Treatment{Action: Police, On: Traffic{Classes: []Class{4}}, Rate: Gbit}, ""},
		{"by DSCP", "", Treatment{Action: Police, On: Traffic{DSCPs: []dcb.DSCP{26}}}, "rate warn 40"},
		{"by PCP", "roce.vlan = 100", byPCP, "rate warn 40"},
		{"by PCP, which untagged RoCE lacks", "", byPCP, ""},
		{"its queue is shaped", "", Treatment{Action: Shape, On: Traffic{Queues: []Queue{3}}}, "rate warn 40"},
		{"to the port's speed", "", Treatment{Action: Shape, On: everything, Rate: 100 * Gbit}, ""},
		{"to the whole link", "", Treatment{Action: Shape, On: everything, Percent: 100}, ""},
		{"rewritten", "", toDSCP(8), "rewrite warn 40"},
		{"rewritten to itself", "", toDSCP(26), ""},
		{"rewritten within its priority", "dscp = { 27 = 3 }", toDSCP(27), ""},
		{"rewritten to something unread", "", Treatment{Action: Rewrite, On: ofRoCE}, "rewrite unknown 40"},
		{"dropped", "", Treatment{Action: Drop, On: everything}, "filter fail 40"},
		{"perhaps dropped", "", Treatment{Action: Drop, On: Traffic{All: true, Maybe: true}}, "filter unknown 40"},
	} {
		port := soundPort()
		port.DSCP[27] = port.DSCP[26]
		c.treatment.Line = 40
		port.Treat(c.treatment)
		if got := problems(&Switch{}, port, group(t, c.policy)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTheSwitchAroundThePort(t *testing.T) {
	const tagged = "roce.vlan = 100"
	only := func(id int) *VLANSet {
		set := new(VLANSet)
		set.Set(id, id, true)
		return set
	}
	routing := func(id policy.VLANID, mtu Fact[int]) Switch {
		return Switch{RoutedMTU: map[policy.VLANID]Fact[int]{id: mtu}}
	}
	for _, c := range []struct {
		name, policy string
		sw           Switch
		want         string
	}{
		{"the VLAN exists", tagged, Switch{VLANs: State(only(100), 41)}, ""},
		{"it does not", tagged, Switch{VLANs: State(only(10), 41)}, "vlan fail 4"},
		{"it is not in a fragment", tagged, Switch{VLANs: Guess(only(10))}, "vlan warn 4"},
		{"its interface is small", tagged, routing(100, Assume(1500, 42)), "mtu warn 42"},
		{"its interface is large", tagged, routing(100, State(9000, 42)), ""},
		{"its interface is unread", tagged, routing(100, Fact[int]{Line: 42}), "mtu unknown 42"},
		{"another VLAN's is small", tagged, routing(10, Assume(1500, 42)), ""},
		{"the native VLAN's is small", "", routing(10, Assume(1500, 42)), "mtu warn 42"},
		{"the tunnel loses ECN", "", Switch{VTEP: &VTEP{Uniform: State(true, 43), CopiesECN: State(false, 44)}},
			"vxlan fail 44"},
		{"the tunnel is for others", tagged, Switch{VTEP: &VTEP{Uniform: State(false, 43), Carried: only(10)}}, ""},
	} {
		port := soundPort()
		port.Untagged = 10
		if got := problems(&c.sw, port, group(t, c.policy)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
