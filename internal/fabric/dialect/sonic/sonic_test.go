package sonic

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
)

func TestRead(t *testing.T) {
	const bound = `"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3", "tc_to_pg_map": "M"}}, "TC_TO_PRIORITY_GROUP_MAP": {"M": {"3": "3"}}`
	for _, c := range []struct{ name, db, want, lacks string }{
		{"flat keys and old references", `{"PORT_QOS_MAP|Ethernet0": {"dscp_to_tc_map": "[DSCP_TO_TC_MAP|M]"}, "DSCP_TO_TC_MAP|M": {"26": "3"}}`, `"26":3,"27":0`, ""},
		{"a dump", `{"PORT|Ethernet0": {"type": "hash", "value": {"mtu": "4200"}}}`, `"mtu":4200`, ""},
		{"configlets amend", `[{"PORT": {"Ethernet0": {"mtu": "1500"}}}, {"PORT": {"Ethernet0": {"mtu": 9000}}}]`, `"mtu":9000`, ""},
		{"several chips", `{"localhost": {}, "asic0": {"PORT": {"Ethernet0": {"lanes": "1", "admin_status": "up"}}}}`, `"mtu":9100`, "shutdown"},
		{"a global map", `{"PORT": {"Ethernet0": {}}, "PORT_QOS_MAP": {"global": {"dscp_to_tc_map": "M"}}, "DSCP_TO_TC_MAP": {"M": {}}}`, `"trust":"dscp"`, `"global"`},
		{"a map that is elsewhere", `{"PORT_QOS_MAP": {"Ethernet0": {"dscp_to_tc_map": "M"}}}`, "not in DSCP_TO_TC_MAP", `"trust"`},
		{"only the watchdog", `{"PORT_QOS_MAP": {"Ethernet0": {"pfcwd_sw_enable": "3,4"}}}`, `"pfc":[]`, ""},
		{"an odd priority", `{"PORT_QOS_MAP": {"Ethernet0": {"pfc_enable": "3-4"}}}`, "not understood", `"pfc"`},
		{"lists and ranges", `{"PORT": {"Ethernet4": {}}, "QUEUE": {"Ethernet0,Ethernet4|3-4": {"wred_profile": "W"}, "Ethernet40|5": {"wred_profile": "W"}},
			"WRED_PROFILE": {"W": {"ecn": "ecn_all"}}}`, `"ecn":[3,4]`, ""},
		{"red packets only", `{"PORT": {"Ethernet0": {}}, "QUEUE": {"Ethernet0|3": {"wred_profile": "W"}}, "WRED_PROFILE": {"W": {"ecn": "ecn_red"}}}`, `"ecn":[]`, ""},
		{"a channel", `{"PORT": {"Ethernet0": {"mtu": "9100"}}, "PORTCHANNEL": {"PortChannel1": {"mtu": "1500", "members": ["Ethernet0"]}},
			"VLAN_MEMBER": {"Vlan10|PortChannel1": {"tagging_mode": "tagged"}, "Vlan20|PortChannel1": {"tagging_mode": "untagged"}}}`, `"mode":"trunk","vlans":"10"`, "9100"},
		{"a subinterface", `{"PORT": {"Ethernet0": {}}, "INTERFACE": {"Ethernet0": {}}, "VLAN_SUB_INTERFACE": {"Eth0.1": {"vlan": "30"}}}`, `"vlans":"30"`, ""},
		{"a lossy buffer", `{` + bound + `, "BUFFER_PG": {"Ethernet0|0-7": {"profile": "L"}}, "BUFFER_PROFILE": {"L": {"size": "0"}}}`, `"headroom":[]`, ""},
		{"a buffer made at run time", `{` + bound + `, "BUFFER_PG": {"Ethernet0|0": {"profile": "L"}}, "BUFFER_PROFILE": {"L": {"size": "0"}}}`, `"pfc":[3]`, "headroom"},
		{"secrets", `{"PORT": {"Ethernet0": {"mtu": "x"}}, "TACPLUS": {"global": {"passkey": "hunter2"}}}`, "not understood", "hunter2"},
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
