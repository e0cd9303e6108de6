package nxos

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const lossless = `hostname a
class-map type qos match-all R
  match dscp 24,af31
policy-map type qos IN
  class R
    set qos-group 3
policy-map type network-qos NQ
  class type network-qos c-8q-nq3
    pause pfc-cos 3
    mtu 9216
policy-map type queuing OUT
  class type queuing c-out-8q-q3
    bandwidth remaining percent 60
    random-detect minimum-threshold 150 kbytes maximum-threshold 3 mbytes drop-probability 7 weight 0 ecn
system qos
  service-policy type network-qos NQ
  service-policy type queuing output OUT
interface Ethernet1/1-4
  priority-flow-control mode on
  service-policy type qos input IN no-stats
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "eth 1/2", []ifacetest.Case{
		{
			Name: "a Nexus 9000's class MTU may not lift the port's",
			Text: lossless,
			Want: `{"pfc":[3],"trust":"dscp","dscp_to_priority":{"26":3,"0":0},
				"ecn_bytes":{"3":[150000,3000000]},"ets":{"3":60},"mtu":"?"}`,
		},
		{
			Name: "a lossless class that is too small for RoCE",
			Text: lossless + `int e1/2
mtu 9216
policy-map type network-qos NQ
class type network-qos c-8q-nq3
mtu 2240
`,
			Want: `{"mtu":2240}`,
		},
		{
			Name: "mode auto",
			Text: lossless + "int e1/2\nno priority-flow-control mode on\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "the global override",
			Text: lossless + "priority-flow-control override-interface mode off\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "receive only",
			Text: lossless + `policy-map type network-qos NQ
  class type network-qos c-8q-nq3
    pause pfc-cos 3 receive
`,
			Want: `{"pfc":[]}`,
		},
		{
			Name: "no classifier",
			Text: lossless + "int e1/2\nno service-policy type qos input IN\n",
			Want: `{"trust":null}`,
		},
		{
			Name: "no match",
			Text: lossless + "class-map type qos R\n  no match dscp 26\n",
			Want: `{"dscp_to_priority":{"26":0,"24":3}}`,
		},
		{
			Name: "the first class wins",
			Text: lossless + `class-map type qos match-any ALL
  match precedence 3
class-map type qos match-any ONE
  match dscp 24
policy-map type qos IN
  class ALL
    set qos-group 1
  class ONE insert-before R
    set qos-group 2
`,
			Want: `{"dscp_to_priority":{"24":2,"25":1,"26":3}}`,
		},
		{
			Name: "a tag may classify what no DSCP class names",
			Text: lossless + `class-map type qos T
  match cos 5
policy-map type qos IN
  class T
    set qos-group 5
`,
			Want: `{"dscp_to_priority":{"26":3,"40":"?"},"pcp_to_priority":{"5":5}}`,
		},
		{
			Name: "WRED without ecn drops",
			Text: lossless + `policy-map type queuing OUT
  class type queuing c-out-8q-q3
    random-detect minimum-threshold 1 kbytes maximum-threshold 9 kbytes drop-probability 7 weight 0
`,
			Want: `{"ecn":[]}`,
		},
		{
			Name: "AFD marks",
			Text: lossless + `policy-map type queuing OUT
  class type queuing c-out-8q-q4
    afd queue-desired 600 kbytes ecn
`,
			Want: `{"ecn":[3,4]}`,
		},
		{
			Name: "a Nexus 3000, whose names repeat between types",
			Text: `class-map type qos match-all R
  match cos 4
class-map type network-qos R
  match qos-group 1
policy-map type qos P
  class R
    set qos-group 1
policy-map type network-qos P
  class type network-qos R
    pause no-drop
    mtu 4500
    congestion-control random-detect ecn
system qos
  service-policy type qos input P
  service-policy type network-qos P
interface Ethernet1/2
  priority-flow-control mode on
`,
			Want: `{"pfc":[4],"priority_pauses":{"1":[4]},"mtu":4500,"ecn":[1]}`,
		},
		{
			Name: "a port profile",
			Text: lossless + `port-profile type ethernet H
  state enabled
  switchport mode trunk
  switchport trunk allowed vlan 1,7
  mtu 9000
interface Ethernet1/2
  inherit port-profile H
`,
			Want: `{"mtu":9000,"vlans":"7"}`,
		},
		{
			Name: "a subinterface's own MTU",
			Text: lossless + "int e1/2\nmtu 9216\nint e1/2.7\nencapsulation dot1q 7\nmtu 2000\n",
			Want: `{"vlans":"7","tagged_ip_mtu":2000}`,
		},
		{
			Name: "a fragment may lack system qos",
			Text: "interface Ethernet1/2\n  priority-flow-control mode on\n",
			Want: `{"pfc":"?","trust":"?"}`,
		},
		{
			Name:    "a line that is not understood",
			Text:    lossless + "class-map type qos R\n  match turbo\nusername x password 5 hunter2\n",
			Want:    `{"dscp_to_priority":"?","pfc":[3]}`,
			Remarks: []fabric.Line{22},
		},
	})
}
