package aoscx

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const (
	running = "!Version ArubaOS-CX GL.10.13.1000\nhostname a\n"
	port    = "interface 1/1/1\n"
	// roceClass takes DSCP 26, and the policy P is left open for its entries.
	roceClass = "hostname a\nqos trust dscp\nclass ip R\n 10 match udp any any eq 4791 dscp AF31\npolicy P\n"
	applied   = port + " apply policy P in\n"
)

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "1/1/1", []ifacetest.Case{
		{Name: "defaults", Text: running + port,
			Want: `{"trust":null,"pfc":[],"mtu":1500,"shutdown":true,"headroom":[]}`},
		{Name: "CoS 0 and 1 are swapped", Text: running + "qos trust cos\n" + port + " flow-control priority rxtx 1",
			Want: `{"pcp_to_priority":{"0":1,"1":0},"priority_pauses":{"0":[1]},"pause_to_queue":{"1":0}}`},
		{Name: "one way is not lossless", Text: port + " flow-control priority tx 5 rxtx 3,4 rx 1",
			Want: `{"pfc":[3,4]}`},
		{Name: "the last flow control wins", Text: port + " flow-control priority 3\n flow-control rxtx pool 2",
			Want: `{"pfc":[],"pause":true}`},
		{Name: "lists add up", Text: port + " vlan trunk allowed 5\n vlan trunk allowed 7-8",
			Want: `{"vlans":"5,7-8"}`},
		{Name: "an emptied list is all", Text: port + " vlan trunk allowed 5\n no vlan trunk allowed 5",
			Want: `{"vlans":"2-4094"}`},
		{Name: "routed", Text: port + " mtu 9198\n ip address 10.0.0.0/31", Want: `{"mode":"routed","ip_mtu":1500}`},
		{Name: "subinterface", Text: port + " mtu 9198\ninterface 1/1/1.7\n encapsulation dot1q 7\n ip mtu 4000",
			Want: `{"vlans":"7","tagged_ip_mtu":4000}`},
		{Name: "unreadable range", Text: port + "interface 1/1/x\n", Want: `{"mtu":"?"}`, Remarks: []fabric.Line{2}},
		{Name: "unknown line in a profile",
			Text: "qos schedule-profile S\n odd 1\n" + port + " apply qos schedule-profile S",
			Want: `{"ets":"?"}`, Remarks: []fabric.Line{2}},
		{Name: "rewrite", Text: running + port + " qos dscp 8",
			Want: `{"treatments":[{"action":"rewrite","all":true,"new_dscp":8}]}`},
		{Name: "shaper", Text: port + " qos shape 40 percent",
			Want: `{"treatments":[{"action":"shape","all":true,"percent":40}]}`},
		{Name: "policy classifies", Text: roceClass + " 10 class ip R action local-priority 5\n" + applied,
			Want: `{"dscp_to_priority":{"25":3,"26":5}}`},
		{Name: "policer", Text: roceClass + " class ip R action cir kbps 2000000 cbs 9 exceed drop\n" + applied,
			Want: `{"treatments":[{"action":"police","dscps":[26],"rate_mbit":2000}]}`},
		{Name: "an earlier entry decides", Text: roceClass + " 20 class ip R action drop\n 10 class ip R\n" + applied,
			Want: `{"treatments":"?"}`},
		{Name: "a list on the only VLAN",
			Text: "access-list ip A\n 10 deny udp any any dscp 26\n 20 permit any any any\n" +
				"vlan 7\n apply access-list ip A in\n" + port + " vlan access 7",
			Want: `{"treatments":[{"action":"drop","dscps":[26]}]}`},
		{Name: "an unknown line of the VLAN interface", Text: "interface vlan 7\n odd 1\n" + port + " vlan access 7",
			Want: `{"treatments":[{"action":"drop","all":true,"maybe":true}]}`, Remarks: []fabric.Line{2}},
	})
}

func TestPortName(t *testing.T) {
	for typed, want := range map[string]string{"1/1/3:2": "1/1/3:2", "lag 1": "", "1/1/1.5": "", "eth1": "", "": ""} {
		if got, _ := Dialect().PortName(typed); got != want {
			t.Errorf("%q is spelt %q, want %q", typed, got, want)
		}
	}
}
