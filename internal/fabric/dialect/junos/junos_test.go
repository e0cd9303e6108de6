package junos

import (
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const lossless = `system { host-name a; }
interfaces { et-0/0/1 { mtu 9216; unit 0 { family inet; } } }
class-of-service {
    classifiers { dscp c { forwarding-class R { loss-priority low code-points [ af31 ]; } ` +
	`forwarding-class N { loss-priority low code-points 110000; } } }
    forwarding-classes { class R queue-num 4 no-loss pfc-priority 3; class N queue-num 3; }
    congestion-notification-profile { p { input { dscp { code-point 011010 { pfc; } } } } }
    drop-profiles { d { interpolate { fill-level [ 10 50 ]; drop-probability [ 0 100 ]; } } }
    schedulers { s { transmit-rate { percent 60; exact; } ` +
	`drop-profile-map loss-priority any protocol any drop-profile d; explicit-congestion-notification; } }
    scheduler-maps { m { forwarding-class R scheduler s; } }
    interfaces { et-* { congestion-notification-profile p; scheduler-map m; unit * { classifiers { dscp c; } } } }
}
`

func TestRead(t *testing.T) {
	ifacetest.Run(t, Dialect(), "ET-0/0/1", []ifacetest.Case{
		{
			Name: "a queue is not a priority, and a pause stops the queue of its own number",
			Text: lossless,
			Want: `{"pfc":[3],"ecn":[3],"ets":{"3":60},"dscp_to_priority":{"26":3,"48":8,"0":0},
				"priority_to_queue":{"3":4},"pause_to_queue":{"3":3},"ip_mtu":9202,"tagged_ip_mtu":9198}`,
		},
		{
			Name: "an output stanza",
			Text: lossless + "set class-of-service congestion-notification-profile p " +
				"output ieee-802.1 code-point 011 flow-control-queue 4\n",
			Want: `{"pause_to_queue":{"3":4}}`,
		},
		{
			Name: "deactivate",
			Text: lossless + "deactivate class-of-service interfaces et-* congestion-notification-profile\n",
			Want: `{"pfc":[]}`,
		},
		{
			Name: "activate",
			Text: lossless + "deactivate class-of-service\nactivate class-of-service\n",
			Want: `{"pfc":[3]}`,
		},
		{
			Name: "inactive in braces",
			Text: lossless + `class-of-service { schedulers { s { inactive: explicit-congestion-notification; } } }
interfaces { et-0/0/1 { inactive: mtu 9216; } }
`,
			Want: `{"ecn":[],"mtu":1514}`,
		},
		{
			Name:    "a class that is not no-loss",
			Text:    lossless + "delete class-of-service forwarding-classes class R no-loss\n",
			Want:    `{"pfc":[]}`,
			Remarks: []fabric.Line{5},
		},
		{
			Name:    "ECN without a drop profile",
			Text:    lossless + "del class-of-service schedulers s drop-profile-map\n",
			Want:    `{"ecn":[]}`,
			Remarks: []fabric.Line{8},
		},
		{
			Name: "a DSCP that the PFC profile does not name",
			Text: lossless + "set class-of-service classifiers dscp c " +
				"forwarding-class R loss-priority low code-points cs3\n",
			Want: `{"dscp_to_priority":{"24":"?","26":3}}`,
		},
		{
			Name: "an alias and several leaves on a line",
			Text: lossless + `set class-of-service code-point-aliases dscp mine 001001
set class-of-service classifiers dscp c forwarding-class best-effort loss-priority low code-points mine
set class-of-service schedulers s buffer-size percent 5 transmit-rate percent 70 priority low
`,
			Want: `{"dscp_to_priority":{"9":0},"ets":{"3":70}}`,
		},
		{
			Name: "a decimal code point",
			Text: lossless + "set class-of-service classifiers dscp c " +
				"forwarding-class R loss-priority low code-points 26\n",
			Want:    `{"dscp_to_priority":"?","pfc":"?"}`,
			Remarks: []fabric.Line{12},
		},
		{
			Name:    "an unknown scheduler line leaves PFC alone",
			Text:    lossless + "set class-of-service schedulers s turbo\n",
			Want:    `{"pfc":[3],"ecn":"?"}`,
			Remarks: []fabric.Line{12},
		},
		{
			Name: "an entry of its own beside a wildcard",
			Text: lossless + "set class-of-service interfaces et-0/0/1 scheduler-map m\n",
			Want: `{"pfc":"?","trust":"dscp"}`,
		},
		{
			Name:    "a profile that is not defined",
			Text:    lossless + "set class-of-service interfaces et-* congestion-notification-profile q\n",
			Want:    `{"pfc":"?"}`,
			Remarks: []fabric.Line{12},
		},
		{
			Name: "a filter that classifies",
			Text: lossless + `set firewall family inet filter f term t then forwarding-class best-effort
set interfaces et-0/0/1 unit 0 family inet filter input f
`,
			Want: `{"dscp_to_priority":"?"}`,
		},
		{
			Name: "two tiers of scheduling",
			Text: lossless + `set class-of-service forwarding-class-sets g class R
set class-of-service traffic-control-profiles t scheduler-map m guaranteed-rate percent 50
set class-of-service interfaces et-* forwarding-class-set g output-traffic-control-profile t
`,
			Want: `{"ets":{"3":30},"ecn":[3]}`,
		},
		{
			Name:    "rename",
			Text:    lossless + "rename class-of-service schedulers s to t\n",
			Want:    `{"pfc":"?","mtu":"?"}`,
			Remarks: []fabric.Line{12},
		},
		{
			Name: "a terminal log",
			Text: lossless + `{master:0}[edit]
me@a# edit interfaces et-0/0/1
{master:0}[edit interfaces et-0/0/1]
me@a# set unit 0 family inet mtu 4200
me@a# set mtu 1600
                ^
syntax error.
me@a# top
me@a# set int et-0/0/1 ether-options flow-control
`,
			Want: `{"mtu":9216,"ip_mtu":4200,"pause":true}`,
		},
		{
			Name: "a shown hierarchy, with a paging mark",
			Text: "me@a> show configuration interfaces et-0/0/1\n" +
				"---(more 40%)---\r          \rmtu 9000;\n\n{master:0}\nme@a> ",
			Want: `{"mtu":9000,"pfc":"?"}`,
		},
		{
			Name: "display set within a hierarchy",
			Text: "[edit interfaces]\nme@a# show | display set\nset interfaces et-0/0/1 mtu 9000\n",
			Want: `{"mtu":9000}`,
		},
		{
			Name: "comments and quoted signs",
			Text: "/* interfaces {\n */ interfaces { ## note\n" +
				"    et-0/0/1 { description \"a } b; mtu 1;\n    mtu 2\"; mtu 9000; }\n}\n",
			Want: `{"mtu":9000}`,
		},
		{
			Name: "the innermost group wins, then the first",
			Text: `set groups a interfaces <et-*> mtu 2000
set groups b interfaces <*-0/0/[0-3]> mtu 3000
set groups b interfaces <*> speed 100g
set groups c interfaces <*> speed 400g
set apply-groups [ a b ]
set interfaces et-0/0/1 apply-groups c
`,
			Want: `{"mtu":2000,"speed_mbit":400000}`,
		},
		{
			Name: "apply-groups-except",
			Text: "set groups a interfaces <*> mtu 2000\nset apply-groups a\n" +
				"set interfaces et-0/0/1 apply-groups-except a\n",
			Want: `{"mtu":1514}`,
		},
		{
			Name:    "a group that the file lacks",
			Text:    "set apply-groups a\nset system host-name a\nset interfaces et-0/0/1 disable\n",
			Want:    `{"mtu":"?","pfc":"?","shutdown":true}`,
			Remarks: []fabric.Line{1},
		},
		{
			Name: "a range beats a group",
			Text: `set groups a interfaces <*> mtu 2000
set apply-groups a
set interfaces interface-range r member "et-0/0/[0-3]"
set interfaces interface-range r mtu 4000
`,
			Want: `{"mtu":4000}`,
		},
		{
			Name: "a range between two ports",
			Text: "set interfaces interface-range r member-range et-0/0/0 to et-0/0/3\n" +
				"set interfaces interface-range r mtu 4000\n",
			Want: `{"mtu":4000}`,
		},
		{
			Name: "edit, up, top and exit",
			Text: `edit interfaces et-0/0/1 unit 0
up
set mtu 9000
top set interfaces et-0/0/1 speed 100g
edit unit 0
exit
set disable
`,
			Want: `{"mtu":9000,"speed_mbit":100000,"shutdown":true}`,
		},
		{
			Name: "the default classifier, with PFC by PCP",
			Text: `set class-of-service congestion-notification-profile p input ieee-802.1 code-point 011 pfc
set class-of-service interfaces et-0/0/1 congestion-notification-profile p
set class-of-service interfaces et-0/0/1 unit 0 classifiers ieee-802.1 default
`,
			Want: `{"trust":"pcp","pfc":[3],"pcp_to_priority":{"2":0,"3":3,"4":4,"6":7}}`,
		},
		{
			Name: "a classifier by precedence",
			Text: `set classifiers inet-precedence c forwarding-class fcoe loss-priority low code-points af31
set class-of-service interfaces et-0/0/1 unit 0 classifiers inet-precedence c
`,
			Want: `{"trust":"dscp","dscp_to_priority":{"23":0,"24":3,"31":3,"32":0}}`,
		},
		{
			Name: "wildcard range",
			Text: "wildcard range set interfaces et-0/0/[0-7] mtu 9000\n",
			Want: `{"mtu":9000}`,
		},
		{
			Name: "an aggregate, with named and native VLANs",
			Text: `set interfaces et-0/0/1 ether-options 802.3ad ae1
set interfaces ae1 mtu 9192
set interfaces ae1 native-vlan-id 11
set interfaces ae1.0 family ethernet-switching interface-mode trunk vlan members [ blue 10-12 ]
set vlans blue vlan-id 100
`,
			Want: `{"mtu":9192,"channel":"ae1","vlans":"10,12,100"}`,
		},
	})
}

func TestRefusals(t *testing.T) {
	for name, text := range map[string]string{
		"a billion ports":  "set interfaces interface-range r member-range et-0/0/0 to et-0/0/999999999\n",
		"deep braces":      strings.Repeat("hunter2 {\n", 1000),
		"a repeated range": strings.Repeat("wildcard range set interfaces et-0/0/[0-9999] mtu 9000\n", 1000),
	} {
		if _, err := read(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
