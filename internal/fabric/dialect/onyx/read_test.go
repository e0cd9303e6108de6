package onyx

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const manual = `hostname a
dcb priority-flow-control enable force
dcb priority-flow-control priority 3 enable
interface ethernet 1/1-1/4 dcb priority-flow-control mode on force
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "ethernet 1/2", []ifacetest.Case{
		{
			Name: "all three lines",
			Text: manual,
			Want: `{"pfc":[3],"trust":"pcp","ecn":[],"mtu":"?"}`,
		},
		{
			Name: "no leads the line",
			Text: manual + "no dcb priority-flow-control enable force\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "no follows the name",
			Text: manual + "interface ethernet 1/2 no dcb priority-flow-control mode force\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "mode auto",
			Text: manual + "interface ethernet 1/2 dcb priority-flow-control mode auto force\n",
			Want: `{"pfc":"?"}`,
		},
		{
			Name: "the bare preset covers a port that is never named",
			Text: "roce\n",
			Want: `{"pfc":[3],"trust":"dscp","ecn":[3],"strict":[6]}`,
		},
		{
			Name: "the preset, undone",
			Text: "roce lossless\ninterface ethernet 1/2 mtu 9000 force\nno roce\n",
			Want: `{"pfc":[],"mtu":9000}`,
		},
		{
			Name: "a port overrides the preset",
			Text: `roce
interface ethernet 1/2 qos trust port
interface ethernet 1/2 no traffic-class 3 congestion-control
`,
			Want: `{"trust":null,"ecn":[]}`,
		},
		{
			Name: "a lossless pool",
			Text: "traffic pool r type lossless\ntraffic pool r map switch-priority 5\n",
			Want: `{"pfc":[5]}`,
		},
		{
			Name: "typed in a block",
			Text: manual + `a [standalone: master] (config) # interface ethernet 1/2
a [standalone: master] (config interface ethernet 1/2) # qos trust L3
a [standalone: master] (config interface ethernet 1/2) # qos map dscp 26 to switch-priority 4
a [standalone: master] (config interface ethernet 1/2) # traffic-class 3 bind switch-priority 3 4
a [standalone: master] (config interface ethernet 1/2) # traffic-class 3 congestion-control both ` +
				`minimum-absolute 100 maximum-absolute 900
a [standalone: master] (config interface ethernet 1/2) # traffic-class 6 dcb ets strict
`,
			Want: `{"dscp_to_priority":{"26":4},"ecn":[3,4],"ecn_bytes":{"4":[100000,900000]},"strict":[6]}`,
		},
		{
			Name: "RED is not ECN",
			Text: manual +
				"interface ethernet 1/2 traffic-class 3 congestion-control red minimum-absolute 1 maximum-absolute 9\n",
			Want: `{"ecn":[]}`,
		},
		{
			Name: "channels are numbered separately, and a VLAN is no port",
			Text: manual + `interface port-channel 5 mtu 2000 force
interface mlag-port-channel 5 mtu 4200 force
interface ethernet 1/2 mlag-channel-group 5 mode active
interface vlan 5 mtu 9000
interface mlag-port-channel 5 switchport mode hybrid
interface mlag-port-channel 5 switchport hybrid allowed-vlan add 7
`,
			Want: `{"mtu":4200,"vlans":"7"}`,
		},
		{
			Name: "a trunk starts with every VLAN",
			Text: manual + `interface ethernet 1/2 switchport mode trunk
interface ethernet 1/2 switchport trunk allowed-vlan remove 9
`,
			Want: `{"vlans":"1-8,10-4094"}`,
		},
		{
			Name:    "a line that is not understood",
			Text:    manual + "interface ethernet 1/2 qos trust L4\nusername x password 7 hunter2\n",
			Want:    `{"trust":"?","pfc":[3]}`,
			Remarks: []fabric.Line{5},
		},
	})
}
