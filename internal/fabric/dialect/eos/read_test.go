package eos

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const profiled = `hostname a
qos profile P
   qos trust dscp
   priority-flow-control on
   priority-flow-control priority 3 no-drop
   !
   uc-tx-queue 3
      no priority
      bandwidth percent 70
      random-detect ecn minimum-threshold 1 mbytes maximum-threshold 2 mbytes
   !
   mc-tx-queue 3
      bandwidth percent 5
!
interface Ethernet1/1
   flow tracker sampled T
   service-profile P
!
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "Et1/1", []ifacetest.Case{
		{
			Name: "queues below a weighted one share the rest",
			Text: profiled,
			Want: `{"pfc":[3],"ets":{"3":70,"1":10},"strict":[4,5,6,7],
				"dscp_to_priority":{"0":1,"8":0,"26":3},"ecn_bytes":{"3":[1000000,2000000]}}`,
		},
		{
			Name: "the interface beats the profile",
			Text: profiled + "int et1/1-4\npriority-flow-control priority 3 drop\nno qos trust\n",
			Want: `{"pfc":[],"trust":null}`,
		},
		{
			Name: "default lets the profile through",
			Text: profiled + "int et1/1\nno qos trust\ndefault qos trust\n",
			Want: `{"trust":"dscp"}`,
		},
		{
			Name: "default interface",
			Text: profiled + "default interface Ethernet1/1\n",
			Want: `{"pfc":[],"trust":"pcp"}`,
		},
		{
			Name: "the global override",
			Text: profiled + "priority-flow-control all off\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "a rewrite is no classification, and later lines win",
			Text: profiled + `qos map dscp 24 26 to traffic-class 5
no qos map dscp 24
qos map traffic-class 3 to dscp 48
qos map traffic-class 5 to tx-queue 3
`,
			Want: `{"dscp_to_priority":{"24":3,"26":5,"48":6},"ecn":[3,5]}`,
		},
		{
			Name: "mtu does not bind a switched port",
			Text: profiled + "interface Ethernet1/1\n   mtu 1500\n",
			Want: `{"mtu":1500,"ip_mtu":9214}`,
		},
		{
			Name: "l2 mtu does",
			Text: profiled + "interface Ethernet1/1\n   l2 mtu 4200\n",
			Want: `{"ip_mtu":4182,"tagged_ip_mtu":4178}`,
		},
		{
			Name: "a routed port ignores its switchport lines",
			Text: "interface Ethernet1/1\n   no switchport\n   switchport mode trunk\n   speed 400g-8\n",
			Want: `{"mode":"routed","trust":"dscp","ip_mtu":1500,"speed_mbit":400000}`,
		},
		{
			Name: "a trunk group",
			Text: profiled + `vlan 11
   trunk group peer
interface Ethernet1/1
   switchport mode trunk
   switchport trunk allowed vlan 10-12
   switchport trunk allowed vlan add 20
`,
			Want: `{"vlans":"10,12,20"}`,
		},
		{
			Name: "a policy goes ahead of trust",
			Text: profiled + `ip access-list roce
   10 permit udp any any eq 4791 dscp af31
   20 permit tcp any any
class-map type qos match-any C
   match ip access-group roce
policy-map type quality-of-service M
   class C
      set traffic-class 4
interface Ethernet1/1
   qos trust cos
   service-policy type qos input M
`,
			Want: `{"trust":"pcp","policy_trust":"dscp","dscp_to_priority":{"26":4,"24":"?"}}`,
		},
		{
			Name: "a policy by address",
			Text: profiled + `ip access-list some
   10 permit ip 192.0.2.0/24 any
class-map type qos match-any C
   match ip access-group some
policy-map type quality-of-service M
   class C
      set traffic-class 0
interface Ethernet1/1
   service-policy type qos input M
`,
			Want: `{"dscp_to_priority":{"26":"?","8":0}}`,
		},
		{
			Name: "counting is not marking",
			Text: `interface Ethernet1/1
   tx-queue 3
      random-detect ecn count
      no random-detect ecn minimum-threshold
      random-detect drop minimum-threshold 1 kbytes maximum-threshold 9 kbytes drop-probability 9
`,
			Want: `{"ecn":[]}`,
		},
		{
			Name:    "a profile that is not defined",
			Text:    "interface Ethernet1/1\n   service-profile Q\n",
			Want:    `{"pfc":"?","trust":"?"}`,
			Remarks: []fabric.Line{2},
		},
		{
			Name:    "a line that is not understood",
			Text:    profiled + "qos profile P\n   tx-queue 3\n      random-detect ecn turbo\n",
			Want:    `{"ecn":"?","pfc":[3]}`,
			Remarks: []fabric.Line{21},
		},
	})
}
