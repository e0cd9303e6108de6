package sonic

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
)

func TestRead(t *testing.T) {
	const bound = `"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3", "tc_to_pg_map": "M"}},
		"TC_TO_PRIORITY_GROUP_MAP": {"M": {"3": "3"}}`
	for _, c := range []struct{ name, db, want, lacks string }{
		{
			name: "flat keys and old references",
			db: `{"PORT_QOS_MAP|Ethernet0": {"dscp_to_tc_map": "[DSCP_TO_TC_MAP|M]"},
				"DSCP_TO_TC_MAP|M": {"26": "3"}}`,
			want: `"26":3,"27":0`,
		},
		{
			name: "a dump",
			db:   `{"PORT|Ethernet0": {"type": "hash", "value": {"mtu": "4200"}}}`,
			want: `"mtu":4200`,
		},
		{
			name: "configlets amend",
			db:   `[{"PORT": {"Ethernet0": {"mtu": "1500"}}}, {"PORT": {"Ethernet0": {"mtu": 9000}}}]`,
			want: `"mtu":9000`,
		},
		{
			name: "a long amendment keeps what it does not name",
			db: `{"PORT_QOS_MAP": {"Ethernet0,Ethernet4": {"pfc_enable": "3"},
				"Ethernet0": {` + strings.Repeat(`"scheduler": "S", `, 15) + `"tc_to_queue_map": "M"}},
				"PORT": {"Ethernet0": {}}}`,
			want:  `"pfc":[3]`,
			lacks: `"pfc":[]`,
		},
		{
			name:  "several chips",
			db:    `{"localhost": {}, "asic0": {"PORT": {"Ethernet0": {"lanes": "1", "admin_status": "up"}}}}`,
			want:  `"mtu":9100`,
			lacks: "shutdown",
		},
		{
			name: "a global map",
			db: `{"PORT": {"Ethernet0": {}},
				"PORT_QOS_MAP": {"global": {"dscp_to_tc_map": "M"}},
				"DSCP_TO_TC_MAP": {"M": {}}}`,
			want:  `"trust":"dscp"`,
			lacks: `"global"`,
		},
		{
			name:  "a map that is elsewhere",
			db:    `{"PORT_QOS_MAP": {"Ethernet0": {"dscp_to_tc_map": "M"}}}`,
			want:  "not in DSCP_TO_TC_MAP",
			lacks: `"trust"`,
		},
		{
			name: "only the watchdog",
			db:   `{"PORT_QOS_MAP": {"Ethernet0": {"pfcwd_sw_enable": "3,4"}}}`,
			want: `"pfc":[]`,
		},
		{
			name:  "an odd priority",
			db:    `{"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3-4"}}}`,
			want:  "not understood",
			lacks: `"pfc"`,
		},
		{
			name: "lists and ranges",
			db: `{"PORT": {"Ethernet4": {}},
				"QUEUE": {"Ethernet0,Ethernet4|3-4": {"wred_profile": "W"}, "Ethernet40|5": {"wred_profile": "W"}},
				"WRED_PROFILE": {"W": {"ecn": "ecn_all"}}}`,
			want: `"ecn":[3,4]`,
		},
		{
			name: "red packets only",
			db: `{"PORT": {"Ethernet0": {}},
				"QUEUE": {"Ethernet0|3": {"wred_profile": "W"}},
				"WRED_PROFILE": {"W": {"ecn": "ecn_red"}}}`,
			want: `"ecn":[]`,
		},
		{
			name: "a channel",
			db: `{"PORT": {"Ethernet0": {"mtu": "9100"}},
				"PORTCHANNEL": {"PortChannel1": {"mtu": "1500", "members": ["Ethernet0"]}},
				"VLAN_MEMBER": {"Vlan10|PortChannel1": {"tagging_mode": "tagged"},
					"Vlan20|PortChannel1": {"tagging_mode": "untagged"}}}`,
			want:  `"mode":"trunk","vlans":"10"`,
			lacks: "9100",
		},
		{
			name: "a subinterface",
			db: `{"PORT": {"Ethernet0": {}},
				"INTERFACE": {"Ethernet0": {}},
				"VLAN_SUB_INTERFACE": {"Eth0.1": {"vlan": "30"}}}`,
			want: `"vlans":"30"`,
		},
		{
			name: "a lossy buffer",
			db: `{` + bound + `,
				"BUFFER_PG": {"Ethernet0|0-7": {"profile": "L"}},
				"BUFFER_PROFILE": {"L": {"size": "0"}}}`,
			want: `"headroom":[]`,
		},
		{
			name: "a buffer made at run time",
			db: `{` + bound + `,
				"BUFFER_PG": {"Ethernet0|0": {"profile": "L"}},
				"BUFFER_PROFILE": {"L": {"size": "0"}}}`,
			want:  `"pfc":[3]`,
			lacks: "headroom",
		},
		{
			name:  "secrets",
			db:    `{"PORT": {"Ethernet0": {"mtu": "x"}}, "TACPLUS": {"global": {"passkey": "hunter2"}}}`,
			want:  "not understood",
			lacks: "hunter2",
		},
	} {
		sw, err := read(c.db)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		sw.Dialect = Dialect()
		got, _ := json.Marshal(summary.Of(sw, sw.Ports))
		if !strings.Contains(string(got), c.want) || c.lacks != "" && strings.Contains(string(got), c.lacks) {
			t.Errorf("%s: want %s without %q in\n%s", c.name, c.want, c.lacks, got)
		}
	}
}
