package os9

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const maps = `hostname a
dcb enable
dcb-map m
 priority-group 0 bandwidth 60 pfc on
 priority-group 1 bandwidth 40 pfc off
 priority-group 2 strict-priority pfc off
 priority-pgid 1 1 1 1 1 0 1 2
`

const byDSCP = `policy-map-input in
 trust diffserv
service-class dynamic dot1p
interface hundredGigE 1/1
 service-policy input in
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "hu 1/1", []ifacetest.Case{
		{
			Name: "the position is the priority",
			Text: maps + "interface hundredGigE 1/1\n mtu 9416\n!\n dcb-map m\n",
			Want: `{"pfc":[5],"ets":{"5":60,"0":40},"strict":[7],"trust":null,"ip_mtu":9398,"tagged_ip_mtu":9394}`,
		},
		{
			Name: "DCB switched off",
			Text: maps + "interface hundredGigE 1/1\n dcb-map m\nno dcb enable\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "DCB left to the platform",
			Text: "int ra hu 1/1 - 4\npfc priority 3\n",
			Want: `{"pfc":"?"}`,
		},
		{
			Name: "PFC on the port",
			Text: "dcb enable\ninterface hundredGigE 1/1\n pfc priority 3,4\n no pfc priority 4\n",
			Want: `{"pfc":[3]}`,
		},
		{
			Name: "a definition after a port, without indentation",
			Text: `interface hundredGigE 1/1
mtu 9000
dcb-map m
priority-group 0 bandwidth 100 pfc on
priority-pgid 0 0 0 0 0 0 0 0
dcb enable
`,
			Want: `{"pfc":[]}`,
		},
		{
			Name: "the policy's trust wins",
			Text: byDSCP,
			Want: `{"trust":"dscp","dscp_to_priority":{"26":3,"48":6}}`,
		},
		{
			Name: "four queues",
			Text: byDSCP + "stack-unit 0 provision S4810\n",
			Want: `{"dscp_to_priority":{"26":3,"40":4},"priority_to_queue":{"3":1,"6":3}}`,
		},
		{
			Name: "class maps",
			Text: `hostname a
class-map match-any r
 match ip dscp 26
policy-map-input in
 service-queue 5 class-map r
interface hundredGigE 1/1
 service-policy input in
`,
			Want: `{"trust":"dscp","dscp_to_priority":{"26":5}}`,
		},
		{
			Name: "ECN",
			Text: `wred-profile w
 threshold min 100 max 900 max-drop-rate 10
qos-policy-output q
 wred green w
 wred ecn
policy-map-output out
 service-queue 3 qos-policy q
interface hundredGigE 1/1
 service-policy output out
`,
			Want: `{"ecn":[3],"ecn_bytes":{"3":[100000,900000]}}`,
		},
		{
			Name: "VLANs through a static channel",
			Text: `interface Port-channel 2
 mtu 9000
 channel-member hundredGigE 1/1-1/2
interface Vlan 10
 tagged Port-channel 2
interface Vlan 11
!tagged Port-channel 2
interface hundredGigE 1/1
 mtu 4000
`,
			Want: `{"mode":"trunk","vlans":"10","mtu":4000,"channel":"Port-channel 2"}`,
		},
		{
			Name: "LACP",
			Text: `interface hundredGigE 1/1
!
 port-channel-protocol LACP
  port-channel 3 mode active
 flowcontrol rx on tx off
`,
			Want: `{"channel":"Port-channel 3","pause":true}`,
		},
		{
			Name:    "an unclear line",
			Text:    maps + " priority-pgid 1 1 1\ninterface hundredGigE 1/1\n dcb-map m\n",
			Want:    `{"pfc":"?","ecn":[]}`,
			Remarks: []fabric.Line{8},
		},
	})
}
