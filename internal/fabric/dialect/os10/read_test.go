package os10

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const lossless = `hostname a
class-map type network-qos c
 match qos-group 3
policy-map type network-qos p
 class c
  pause buffer-size 90 pause-threshold 40 resume-threshold 20
  pfc-cos 3
`

const typedQueues = `OS10 (config)# class-map type queuing low
OS10 (config-cmap-queuing)# match queue 0
OS10 (config)# class-map type queuing high
OS10 (config-cmap-queuing)# match queue 3
OS10(config)# wred ecn
OS10(config-wred)# random-detect ecn
OS10(config-wred)# random-detect color green minimum-threshold 1000 maximum-threshold
2000 drop-probability 100
OS10(config-wred)# random-detect color red minimum-threshold 100 maximum-threshold
500 drop-probability 100
OS10(config)# policy-map type queuing two
OS10(config-pmap-queuing)# class low
OS10(config-pmap-c-que)# bandwidth percent 30
OS10(config-pmap-c-que)# exit
OS10(config-pmap-queuing)# class high
OS10(config-pmap-c-que)# bandwidth percent 70
OS10(config-pmap-c-que)# random-detect ecn
OS10(config-pmap-c-que)# end
OS10 (config)# qos-map traffic-class m
OS10(config-qos-map)# queue 0 qos-group 0-2, 4-7
OS10(config-qos-map)# queue 3 qos-group 3
OS10 (config)# int eth 1/1/1
OS10 (conf-if-eth1/1/1)# sw mo tr
OS10 (conf-if-eth1/1/1)# qos-map traffic-class m
OS10 (conf-if-eth1/1/1)# service-policy output type queuing two
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "eth 1/1/1", []ifacetest.Case{
		{
			Name: "the manual's values, typed and wrapped, with a profile named ecn",
			Text: typedQueues,
			Want: `{"ets":{"0":30,"3":70,"6":30},"ecn":[3],"ecn_bytes":{"3":[1000000,2000000]},"mode":"trunk"}`,
		},
		{
			Name: "a profile that only drops",
			Text: typedQueues + "OS10(config)# wred ecn\nOS10(config-wred)# no random-detect ecn\n",
			Want: `{"ecn":[]}`,
		},
		{
			Name: "PFC with its policy and its mode",
			Text: lossless + `interface ethernet1/1/1
 service-policy input type network-qos p
 priority-flow-control mode on
`,
			Want: `{"pfc":[3],"trust":null,"pause":false}`,
		},
		{
			Name: "PFC without the mode",
			Text: lossless + "interface ethernet1/1/1\n service-policy input type network-qos p\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "PFC without the policy",
			Text: lossless + "interface ethernet1/1/1\n priority-flow-control mode on\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "a range, and a later negation",
			Text: lossless + `interface range ethernet1/1/1-1/1/4,1/1/9
 service-policy input type network-qos p
 priority-flow-control mode on
interface ethernet1/1/1
 no priority-flow-control
`,
			Want: `{"pfc":[]}`,
		},
		{
			Name: "a policy that the file lacks",
			Text: `interface ethernet1/1/1
 service-policy input type network-qos gone
 priority-flow-control mode on
`,
			Want:    `{"pfc":"?","trust":"?"}`,
			Remarks: []fabric.Line{2},
		},
		{
			Name: "the port's map wins",
			Text: `trust dscp-map a
 qos-group 3 dscp 26
trust dscp-map b
 qos-group 4 dscp 26
system qos
 trust-map dscp a
interface ethernet1/1/1
 trust-map dscp b
`,
			Want: `{"trust":"dscp","dscp_to_priority":{"26":4,"48":0}}`,
		},
		{
			Name: "the built-in DSCP map",
			Text: "interface ethernet1/1/1\n trust-map dscp default\n",
			Want: `{"trust":"dscp","dscp_to_priority":"?"}`,
		},
		{
			Name: "a classifier",
			Text: `hostname a
class-map type qos r
 match ip dscp 24,26
policy-map type qos in
 class r
  set qos-group 3
interface ethernet1/1/1
 service-policy input type qos in
`,
			Want: `{"trust":"dscp","dscp_to_priority":{"26":3,"0":0}}`,
		},
		{
			Name: "a classifier by access list",
			Text: `class-map type qos r
 match ip access-group name x
policy-map type qos in
 class r
  set qos-group 3
interface ethernet1/1/1
 trust-map dscp default
 service-policy input type qos in
`,
			Want:    `{"trust":"?"}`,
			Remarks: []fabric.Line{2},
		},
		{
			Name: "a definition after a port, without indentation",
			Text: "interface ethernet1/1/1\nmtu 9216\nqos-map traffic-class m\nqueue 1 qos-group 3\n",
			Want: `{"priority_to_queue":{"3":3},"ip_mtu":9184}`,
		},
		{
			Name: "a channel's member",
			Text: `interface port-channel5
 switchport mode trunk
 switchport access vlan 7
 switchport trunk allowed vlan 7-9
 mtu 9000
interface ethernet1/1/1
 channel-group 5 mode active
 no switchport
`,
			Want: `{"mode":"trunk","vlans":"8-9","mtu":9000}`,
		},
		{
			Name: "a subinterface",
			Text: "interface ethernet1/1/1\n no switchport\ninterface ethernet1/1/1.5\n encapsulation dot1q vlan 50\n",
			Want: `{"mode":"trunk","vlans":"50"}`,
		},
		{
			Name: "the default MTU and a breakout",
			Text: `default mtu 9216
interface breakout 1/1/1 map 100g-1x
interface ethernet1/1/1
 flowcontrol receive on
`,
			Want: `{"mtu":9216,"speed_mbit":100000,"pause":true}`,
		},
		{
			Name: "a reset port",
			Text: "interface ethernet1/1/1\n mtu 9216\ndefault interface ethernet 1/1/1\n",
			Want: `{"mtu":"?"}`,
		},
		{
			Name: "an unclear line",
			Text: `interface ethernet1/1/1
 mtu 9216
 priority-flow-control mode sometimes
service timestamps
username a password b
`,
			Want:    `{"pfc":"?","mtu":9216}`,
			Remarks: []fabric.Line{3},
		},
		{
			Name:    "a range that cannot be read",
			Text:    "interface ethernet1/1/1\n mtu 9216\ninterface range ethernet1/1/1-x\n mtu 1532\n",
			Want:    `{"mtu":"?"}`,
			Remarks: []fabric.Line{3},
		},
	})
}
