package cumulus

import (
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const withPreset = `nv set system hostname a
nv set interface swp1-4 type swp
nv set qos roce
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "swp2", []ifacetest.Case{
		{
			Name: "the preset, by merely naming it",
			Text: withPreset,
			Want: `{"pfc":[3],"trust":"dscp","ecn":[0,1,2,3,4,5,7],"strict":[6],"mtu":9216}`,
		},
		{
			Name: "unset",
			Text: withPreset + "nv unset qos roce\n",
			Want: `{"pfc":[],"trust":"pcp","ecn":[0]}`,
		},
		{
			Name: "state disabled",
			Text: withPreset + "nv set qos roce state disabled\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "naming it again keeps it lossy",
			Text: withPreset + "nv set qos roce mode lossy\nnv set qos roce\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "a mode is not matched by its prefix",
			Text: withPreset + "nv set qos roce mode lossy-multi-tc\n",
			Want: `{"pfc":[],"dscp_to_priority":{"26":4,"48":"?"},"ecn":"?"}`,
		},
		{
			Name: "moved to priority 2",
			Text: withPreset + `nv set qos pfc default-global switch-priority 2
nv set qos egress-queue-mapping default-global switch-priority 2 traffic-class 3
nv set qos mapping default-global dscp 26 switch-priority 2
`,
			Want: `{"pfc":[2],"dscp_to_priority":{"26":2,"24":3},"priority_to_queue":{"2":3}}`,
		},
		{
			Name: "PFC in one direction",
			Text: withPreset + "nv set qos pfc default-global rx disable\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "the watchdog is not PFC",
			Text: "nv set system hostname a\nnv set interface swp2 qos pfc-watchdog state enable\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name:    "a profile that is not defined",
			Text:    withPreset + "nv set interface swp2 qos pfc profile x\n",
			Want:    `{"pfc":"?","trust":"dscp"}`,
			Remarks: []fabric.Line{4},
		},
		{
			Name:    "an unknown line touches only its own step",
			Text:    withPreset + "nv set qos congestion-control default-global traffic-class 3 turbo on\n",
			Want:    `{"ecn":"?","pfc":[3]}`,
			Remarks: []fabric.Line{4},
		},
		{
			Name: "a log with a refusal and a chain",
			Text: withPreset + `me@a:mgmt:~$ nv set int swp1-swp3 link mtu 4200; nv config apply
me@a:mgmt:~$ nv set interface swp2 link mtu 1
Error: 1 is less than the minimum
me@a:mgmt:~$ sudo nv set interface swp2 \
  link speed 100G
`,
			Want: `{"mtu":4200,"speed_mbit":100000}`,
		},
		{
			Name: "a bond, and a VLAN taken out of a range",
			Text: withPreset + `nv set interface bond1 bond member swp7,2-3
nv set interface bond1 link mtu 9000
nv set interface bond1 bridge domain br
nv set bridge domain br vlan 1,10-20
nv unset bridge domain br vlan 15
`,
			Want: `{"mtu":9000,"channel":"bond1","vlans":"10-14,16-20"}`,
		},
		{
			Name: "an ACL that sets the class",
			Text: withPreset + "nv set acl x rule 1 action set class 0\nnv set interface swp2 acl x inbound\n",
			Want: `{"dscp_to_priority":"?"}`,
		},
		{
			Name: "YAML in a log, then a command",
			Text: `me@a:~$ nv config show
- set:
    system:
      message:
        pre-login: 'keep out
          admin> no'
    interface:
      swp9: &jumbo
        link: {mtu: 9000}
      ? swp1-3,7
      : <<: *jumbo
    qos:
      roce:
        enable: on
me@a:~$ nv set qos roce mode lossy
`,
			Want: `{"mtu":9000,"pfc":[],"trust":"dscp"}`,
		},
		{
			Name: "JSON in a code fence",
			Text: "```\n" + `[{"set": {"interface": {"swp2": {"link": {"mtu": 4200}}}}}]` + "\n```\n",
			Want: `{"mtu":4200}`,
		},
		{
			Name: "a YAML patch",
			Text: withPreset + "- unset:\n    qos:\n      roce:\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name:    "the line of a YAML mistake",
			Text:    withPreset + "- set:\n    interface:\n      swp2:\n        link:\n          mtu: big\n",
			Want:    `{"mtu":"?"}`,
			Remarks: []fabric.Line{8},
		},
		{
			Name: "a fragment may lack the preset",
			Text: "nv set interface swp2 link mtu 9000\n",
			Want: `{"mtu":9000,"pfc":"?","ecn":"?"}`,
		},
	})
}

func TestRefusals(t *testing.T) {
	for name, text := range map[string]string{
		"a billion ports":    "nv set interface swp1-999999999 type swp\n",
		"an endless range":   "nv set interface swp1-99999999999999999999 type swp\n",
		"a repeated range":   strings.Repeat("nv set interface swp1-9999 link mtu 9000\n", 1000),
		"an alias of itself": "- set: &a [*a, *a]\n",
		"broken YAML":        "- set:\n    system: *hunter2\n",
		"not NVUE":           "auto swp1\niface swp1\n",
	} {
		if _, err := read(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
