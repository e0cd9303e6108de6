package mqc

import (
	"strconv"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

type reader struct {
	iface.File[struct{}]
	Policies
}

// classOf26 says what the policy "in" does to DSCP 26 on a port that trusts nothing.
func classOf26(t *testing.T, text string) string {
	t.Helper()
	g := cli.NewGrammar[*reader](nil)
	Commands(g, "set qos-group ; <0-7>")
	r := new(reader)
	if err := g.Read(text, r); err != nil {
		t.Fatal(err)
	}
	resolver, port := &iface.Resolver{Switch: &r.Switch}, new(fabric.Port)
	r.Classify(resolver, port, fabric.State("in", 1), iface.Ingress{})
	resolver.Doubts.Apply(port)
	class := port.DSCP[26]
	number := strconv.Itoa(int(class.Value))
	switch {
	case class.Basis == fabric.Undetermined:
		return "unknown"
	case class.Basis == fabric.Likely:
		return "likely " + number
	case port.Caveats != nil:
		return number + " with a caveat"
	}
	return number
}

// policyOfA sends what class map "a" takes to class 3.
const policyOfA = "policy-map in\n class a\n  set qos-group 3\n"

func TestClassMaps(t *testing.T) {
	for _, c := range []struct{ classMap, want string }{
		{"a\n match dscp 26", "3"},
		{"a\n match dscp 24", "0"},
		{"a\n match precedence 3", "3"},
		{"a\n match dscp 24-26\n no match dscp 26", "0"},
		{"a\n match cos 3", "likely 0"},
		{"a\n match protocol fcoe", "0"},
		{"a\n match vlan 10", "unknown"},
		{"a\n match dscp 26 ecn ce", "unknown"},
		{"a\n match access-group name missing", "unknown"},
		{"a\n match dscp 26\n match odd", "unknown"},
		{"other\n match dscp 26", "unknown"},
		{"match-any a\n match dscp 26\n match dscp 24", "3"},
		{"match-all a\n match dscp 26\n match dscp 24", "0"},
		{"match-all a\n match dscp 26\n match precedence 3", "3"},
		{"match-all a\n match dscp 26\n match cos 3", "unknown"},
	} {
		if got := classOf26(t, policyOfA+"class-map "+c.classMap); got != c.want {
			t.Errorf("%q: got %s, want %s", c.classMap, got, c.want)
		}
	}
}

func TestAccessLists(t *testing.T) {
	const classMap = "class-map a\n match access-group name roce\n"
	for _, c := range []struct{ entries, want string }{
		{"permit ip any any", "3"},
		{"remark RoCE\n10 permit udp any any eq 4791 dscp af31 log", "3"},
		{"permit ip any any dscp 24", "0"},
		{"permit tcp any any", "0"},
		{"permit udp any any eq 53", "0"},
		{"permit udp any eq 53 any", "unknown"},
		{"permit ip 10.0.0.0/8 any", "unknown"},
		{"permit ip any any fragments", "0"},
		{"permit vlan 10 0xfff ip any any", "unknown"},
		{"deny ip any any dscp 26\npermit ip any any", "unknown"},
		{"10 permit ip any any\nno 10", "0"},
		{"hostname leaf\npermit ip any any", "0"},
		{"permit ip any any\nclass-map a\n no match access-group roce\n match ipv6 access-group roce", "unknown"},
	} {
		if got := classOf26(t, policyOfA+classMap+"ip access-list roce\n"+c.entries); got != c.want {
			t.Errorf("%q: got %s, want %s", c.entries, got, c.want)
		}
	}
}

func TestPolicies(t *testing.T) {
	const classMaps = "class-map a\n match dscp 26\nclass-map b\n match dscp 26\nclass-map vlan\n match vlan 10\n"
	for _, c := range []struct{ policy, want string }{
		{policyOfA + " class b\n  set qos-group 4", "3"},
		{policyOfA + " class b insert-before a\n  set qos-group 4", "4"},
		{policyOfA + " class vlan insert-before a\n  set qos-group 4", "3 with a caveat"},
		{policyOfA + " no class a\n class class-default\n  set qos-group 5", "5"},
		{policyOfA + "  no set qos-group", "0"},
		{policyOfA + "  set odd 1", "unknown"},
		{policyOfA + "no policy-map in", "unknown"},
	} {
		if got := classOf26(t, classMaps+c.policy); got != c.want {
			t.Errorf("%q: got %s, want %s", c.policy, got, c.want)
		}
	}
}
