package summary

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/report"
)

// full has every field that is read back, as the summary writes it.
const full = `{"schema":1,"dialect":"sonic","hostname":"leaf1","ports":[
{"name":"e1","pfc":[3,4],"trust":"dscp","dscp_to_priority":{"24":3,"26":3,"48":6},"pcp_to_priority":{"3":3},
"mtu":9216,"ip_mtu":9198,"tagged_ip_mtu":9194,"ip_mtu_slack":4,"ecn":[3],"ecn_bytes":{"3":[7000,15000]},
"ets":{"0":50,"3":50},"strict":[6],"priority_to_queue":{"0":0,"3":3,"6":7},"priority_pauses":{"3":[3,4],"4":[]},
"pause_to_queue":{"3":3},"headroom":[3],"pause":true,"mode":"trunk","vlans":"10,20-29","speed_mbit":100000,
"shutdown":true,"channel":"po1","aliases":["etp1"],"caveats":[{"id":"switch.pfc","text":"left to DCBX"}]}],
"vxlan":{"name":"vtep1","uniform":true,"ecn_queues":[3]}}`

func summarise(t *testing.T, source string) Switch {
	t.Helper()
	sw, err := read(source)
	if err != nil {
		t.Fatal(err)
	}
	return Of(sw, sw.Ports)
}

func TestASummaryReadsBackAsItWas(t *testing.T) {
	got, err := json.Marshal(summarise(t, full))
	if want := strings.ReplaceAll(full, "\n", ""); err != nil || string(got) != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func TestTrustReadsBackAsItWas(t *testing.T) {
	for _, want := range []struct{ trust, policy string }{
		{`null`, ""}, {`"pcp"`, ""}, {`"dscp"`, ""}, {`"pcp"`, "dscp"}, {`"pcp"`, "unknown"},
	} {
		const format = `{"dialect":"x","ports":[{"name":"e1","trust":%s,"policy_trust":%q}]}`
		got := summarise(t, fmt.Sprintf(format, want.trust, want.policy)).Ports[0]
		if string(got.Trust) != want.trust || got.Policy != want.policy {
			t.Errorf("got %s and %q, want %v", got.Trust, got.Policy, want)
		}
	}
}

func TestPrint(t *testing.T) {
	var printed strings.Builder
	printer := report.NewPrinter(&printed)
	summarise(t, full).Print(printer)
	if err := printer.Flush(); err != nil {
		t.Fatal(err)
	}
	const want = `leaf1, sonic, 1 port
		VXLAN vtep1: QoS mode uniform, ECN on queues: 3

		e1 (shut down)
		mtu 9216, for IP packets of 9198
		vlan trunk, tagged: 10,20-29
		trust dscp
		dscp 24,26 → priority 3; 48 → 6
		pcp 3 → priority 3
		pfc 3-4
		class 3 pauses 3-4
		class 4 pauses none
		headroom 3
		pause link-level flow control is on
		queues 0 → queue 0; 3 → 3; 6 → 7
		ets 0,3: weight 50; 6: strict
		ecn 3: 7 KB to 15 KB
		note left to DCBX`
	if !slices.Equal(strings.Fields(printed.String()), strings.Fields(want)) {
		t.Errorf("got\n%s", &printed)
	}
}

func TestMapping(t *testing.T) {
	for want, table := range map[string]map[int]int{
		"":                          nil,
		"n → queue n":               {0: 0, 1: 1, 2: 2},
		"0-2 → queue 5":             {0: 5, 1: 5, 2: 5},
		"1 → queue 3; the rest → 0": {0: 0, 1: 3, 2: 0},
	} {
		if got := mapping(table, 3, "queue"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWrongValuesAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		`"pfc":[8]`:                "pfc has 8, which is not from 0 to 7",
		`"pfc":"3"`:                "pfc cannot be a JSON string",
		`"mtu":1.5`:                "mtu has something that is not a whole number in range",
		`"ets":{"16":1}`:           "ets has 16, which is not from 0 to 15",
		`"ets":{"3":65536}`:        "ets has 65536, which is not from 0 to 65535",
		`"strict":[16]`:            "strict has 16, which is not from 0 to 15",
		`"ecn_bytes":{"16":[1,2]}`: "ecn_bytes has 16, which is not from 0 to 15",
		`"mode":"hybrid"`:          `mode is "hybrid", not access, trunk or routed`,
		`"vlans":"10,a"`:           `vlans has "a"; write it as "10,20-29"`,
		`"trust":"both"`:           `trust must be "dscp", "pcp" or null`,
		`"pcf":[3]`:                `json: unknown field "pcf"`,
		`"name":""`:                "a port has no name",
	} {
		_, err := read(`{"ports":[` + "\n" + `{"name":"e1",` + fields + `}]}`)
		if fmt.Sprint(err) != "line 2: "+want {
			t.Errorf("%s: got %v, want %s", fields, err, want)
		}
	}
}

func TestRecognize(t *testing.T) {
	for source, want := range map[string]bool{
		`{"hostname":"a","ports":[]}`: true,
		`{"schema":1}`:                true,
		`{"PORT":{},"ports":[]}`:      false,
		"interface e1":                false,
	} {
		if got := Dialect().Recognize(source); got != want {
			t.Errorf("%s: got %t", source, got)
		}
	}
}
