package huawei

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const staticECN = `<HUAWEI> system-view
[~HUAWEI] qos ecn   //only on some models
[~HUAWEI] drop-profile d
[*HUAWEI-drop-d] ecn buffer-size low-limit 7000 high-limit 15000 discard-percentage 30   //in bytes
[*HUAWEI-drop-d] quit
[*HUAWEI] interface 100ge 1/0/1
[*HUAWEI-100GE1/0/1] qos queue 3 wred d
[*HUAWEI-100GE1/0/1] qos queue 3 ecn
[*HUAWEI-100GE1/0/1] qos queue 4 wred d
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "100ge 1/0/1", []ifacetest.Case{
		{
			Name: "static ECN",
			Text: staticECN,
			Want: `{"ecn":[3],"ecn_bytes":{"3":[7000,15000]}}`,
		},
		{
			Name: "the defaults",
			Text: "interface 100GE1/0/1\n",
			Want: `{"pfc":[],"trust":"pcp","mtu":9216,"ecn":[],"strict":[0,1,2,3,4,5,6,7],"mode":"access"}`,
		},
		{
			Name: "a profile starts with 3",
			Text: "dcb pfc p\n priority 4\n#\ninterface 100GE1/0/1\n dcb pfc enable p mode manual\n" +
				" dcb pfc buffer 4 xoff static 100 cells\n",
			Want: `{"pfc":[3,4]}`,
		},
		{
			Name: "3 undone",
			Text: "dcb pfc\n priority 4\n undo priority 3\n#\ndcb pfc deadlock-detect timer 10\n" +
				"interface 100GE1/0/1\n dcb pfc enable\n",
			Want: `{"pfc":[4]}`,
		},
		{
			Name: "PFC off everywhere",
			Text: "dcb pfc global disable\ninterface 100GE1/0/1\n dcb pfc enable mode manual\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "a domain selects no trust",
			Text: "diffserv domain d\n 8021p-inbound 3 phb ef green\ninterface 100GE1/0/1\n trust upstream d\n",
			Want: `{"trust":"pcp","pcp_to_priority":{"3":5}}`,
		},
		{
			Name: "no domain",
			Text: "interface 100GE1/0/1\n trust dscp\n trust upstream none\n",
			Want: `{"trust":null}`,
		},
		{
			Name: "a routed port",
			Text: "interface 100GE1/0/1\n undo portswitch\n mtu 1500\n",
			Want: `{"trust":"dscp","dscp_to_priority":{"26":3},"mtu":9216}`,
		},
		{
			Name: "an Eth-Trunk",
			Text: "diffserv domain default\n ip-dscp-inbound 26 phb af4 green\ninterface Eth-Trunk1\n" +
				" trunkport 100GE 1/0/1 to 1/0/2\n port link-type trunk\n port trunk allow-pass vlan 2 to 4 9\n" +
				" trust dscp\n jumboframe enable 9000\n",
			Want: `{"dscp_to_priority":{"26":4,"27":3},"vlans":"2-4,9","ip_mtu":8982}`,
		},
		{
			Name: "a port group",
			Text: "port-group g\ngroup-member 100ge 1/0/1 to 100ge 1/0/4\ntrust dscp\nquit\nport-group g\n" +
				"dcb pfc enable\nundo group-member 100ge 1/0/1\nundo trust\n",
			Want: `{"trust":"dscp","pfc":[3]}`,
		},
		{
			Name: "DRR",
			Text: "interface 100GE1/0/1\n qos pq 6 to 7 drr 0 to 5\n qos queue 3 drr weight 80\n undo qos drr 5\n",
			Want: `{"ets":{"0":1,"3":80},"strict":[5,6,7]}`,
		},
		{
			Name: "an ETS profile",
			Text: "dcb ets-profile e\n priority-group 0 drr weight 60\n priority-group 1 drr weight 40\n" +
				" priority-group 0 queue 6\ninterface 100GE1/0/1\n dcb ets enable e\n",
			Want: `{"ets":{"0":60,"3":40,"6":60},"strict":[7]}`,
		},
		{
			Name: "cells are no bytes",
			Text: "drop-profile d\n ecn buffer-size cell low-limit 10 high-limit 90 discard-percentage 5\n" +
				"interface 100GE1/0/1\n qos queue 3 wred d\n qos queue 3 ecn\n",
			Want: `{"ecn":[3],"ecn_bytes":"?"}`,
		},
		{
			Name: "AI ECN",
			Text: "ai-service\n ai-ecn\n  assign queue 3\n  ai-ecn enable\n#\ninterface 100GE1/0/1\n dcb pfc enable\n",
			Want: `{"ecn":[3]}`,
		},
		{
			Name: "a policy that only filters",
			Text: "traffic behavior b\n deny\ntraffic policy p\n classifier c behavior b precedence 5\n" +
				"interface 100GE1/0/1\n trust dscp\n traffic-policy p inbound\n",
			Want: `{"trust":"dscp"}`,
		},
		{
			Name: "a policy that re-marks",
			Text: "traffic behavior b\n remark local-precedence af1\ntraffic policy p\n classifier c behavior b\n" +
				"interface 100GE1/0/1\n trust dscp\ntraffic-policy p global inbound\n",
			Want:    `{"dscp_to_priority":"?"}`,
			Remarks: []fabric.Line{2},
		},
		{
			Name: "a refused command",
			Text: "[~a] interface 100ge 1/0/1\n[~a-100GE1/0/1] dcb pfc enable\nError: The resource is insufficient.\n",
			Want: `{"pfc":[]}`,
		},
	})
}

func TestProbabilityIsTheHardwares(t *testing.T) {
	port := ifacetest.Read(t, Dialect(), staticECN).Ports[0]
	if got := port.Queues[3].Thresholds.Value.Probability; got != 25 {
		t.Errorf("30%% acts as %d%%, want 25%%", got)
	}
}
