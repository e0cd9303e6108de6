package entsonic

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const tables = `a# show qos map dscp-tc
DSCP-TC-MAP: ROCE
- - -	- - -
DSCP	TC
- - -	- - -
0	0
<Snipped>
26	3
!
a# show qos map tc-queue
TC-Q-MAP: ROCE
0	0
3	3
a# show qos scheduler-policy ROCE
Queue: 3
	type: dwrr
	weight: 50
a# show buffer pool
ingress_lossless_pool:
size	: 1000
type	: ingress
a# show buffer interface Ethernet all priority-group
Interface	priority-group	Profile
Ethernet0	3-4	pg_lossless_25000_40m_profile
Ethernet0	7	ingress_lossy_profile
a# show buffer interface Ethernet all queue
Interface	queue	Profile
Ethernet0	5	egress_lossless_profile
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "Ethernet 0", []ifacetest.Case{
		{
			Name: "the preset",
			Text: "roce enable force-defaults\n",
			Want: `{"pfc":[3,4],"trust":"dscp","dscp_to_priority":{"3":0,"4":4,"24":3,"26":3,"48":6},"ecn":[3,4],
				"ets":{"0":50,"3":50,"4":50},"strict":[6],"priority_to_queue":{"5":0}}`,
		},
		{
			Name: "the preset, amended",
			Text: "roce enable\nqos wred-policy ROCE\n" +
				" green minimum-threshold 100 maximum-threshold 900 drop-probability 5\ninterface Ethernet0\n" +
				" no priority-flow-control priority 4\n no queue 4 wred-policy\n",
			Want: `{"pfc":[3],"ecn":[3],"ecn_bytes":{"3":[100000,900000]}}`,
		},
		{
			Name: "the preset, undone",
			Text: "roce enable\nno roce enable\ninterface Ethernet0\n",
			Want: `{"pfc":[],"ecn":[]}`,
		},
		{
			Name: "the preset on other priorities",
			Text: "roce enable pfc-priority 2,5\n",
			Want: `{"pfc":[2,5],"dscp_to_priority":"?"}`,
		},
		{
			Name: "a printed preset implies nothing",
			Text: "roce enable\nqos map dscp-tc ROCE\n dscp 24 traffic-class 3\ninterface Ethernet0\n" +
				" qos-map dscp-tc ROCE\n",
			Want: `{"pfc":[],"dscp_to_priority":{"24":3,"26":0}}`,
		},
		{
			Name: "one name for all, without indentation",
			Text: "qos scheduler-policy X\n!\nqueue 0\nweight 20\n!\nqueue 3\ntype strict\n!\nqos wred-policy X\n" +
				"ecn all\n!\nline vty\nservice-policy type qos in oob\n!\ninterface Ethernet0\n" +
				"queue 3 wred-policy X\nscheduler-policy X\npriority-flow-control watchdog action drop\n",
			Want: `{"ets":{"0":20},"strict":[3],"ecn":[3],"pfc":[]}`,
		},
		{
			Name: "a class outside the lossless group",
			Text: "qos map tc-pg g\n traffic-class 0-7 priority-group 7\ninterface Ethernet0\n qos-map tc-pg g\n" +
				" priority-flow-control priority 3\n",
			Want: `{"pfc":[3],"priority_pauses":{"3":[]}}`,
		},
		{
			Name: "a channel's member",
			Text: "interface PortChannel1 mode active\n switchport trunk allowed Vlan 10-12\n" +
				" switchport trunk allowed Vlan remove 11\n mtu 9216\ninterface Ethernet0\n mtu 9100\n" +
				" channel-group 1\n",
			Want: `{"mode":"trunk","vlans":"10,12","ip_mtu":9216}`,
		},
		{
			Name: "tables with rows cut",
			Text: tables,
			Want: `{"dscp_to_priority":{"26":3,"24":"?"},"ets":{"3":50},"headroom":[3,4],
				"pfc":[3,4],"ecn":"?","mtu":"?"}`,
		},
		{
			Name: "show qos interface wins",
			Text: tables + "a# show qos interface Ethernet 0\n  dscp-tc-map: ROCE\n  pfc-priority  : 4\n",
			Want: `{"pfc":[4],"trust":"dscp","ets":"?","caveats":"?"}`,
		},
		{
			Name: "WRED shown",
			Text: "a# show qos wred-policy\nPolicy : w\necn : ecn_green\ngreen-min-threshold : 10 KBytes\n" +
				"green-max-threshold : 90 KBytes\na# show qos interface Ethernet 0\n pfc-asymmetric: off\n" +
				"a# show qos interface Ethernet 0 queue all\ninterface queue 3 config:\n WRED profile: w\n",
			Want: `{"ecn_bytes":{"3":[10000,90000]},"pfc":[]}`,
		},
		{
			Name:    "an unclear line",
			Text:    "roce enable\ninterface Ethernet0\n priority-flow-control priority 9\n",
			Want:    `{"pfc":"?","trust":"dscp"}`,
			Remarks: []fabric.Line{3},
		},
	})
}

func TestVTEP(t *testing.T) {
	const head = "qos wred-policy w\n ecn green\ninterface vxlan vtep1\n"
	for body, want := range map[string][2]bool{
		"":                        {false, false},
		" qos-mode pipe dscp 0\n": {false, false},
		" qos-mode uniform\n":     {true, false},
		" qos-mode uniform\n queue 3 wred-policy w\n": {true, true},
	} {
		vtep := ifacetest.Read(t, Dialect(), head+body).VTEP
		uniform, marks := vtep.Uniform, vtep.Queues[3].ECN
		if !uniform.Known() || !marks.Known() || [2]bool{uniform.Value, marks.Value} != want {
			t.Errorf("%q: uniform is %+v and ECN %+v, want %v", body, uniform, marks, want)
		}
	}
}
