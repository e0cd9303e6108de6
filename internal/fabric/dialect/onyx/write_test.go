package onyx

import (
	"slices"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
	"github.com/roce-host/roce-host/internal/policy"
)

// wantedBy returns the switch's side of a policy with one group, gpu, that has these settings.
func wantedBy(t *testing.T, settings string) *fabric.Wanted {
	t.Helper()
	parsed, err := policy.Parse("policy.toml", []byte("[ports.gpu]\nmatch.name = '*'\n"+settings))
	if err != nil {
		t.Fatal(err)
	}
	return fabric.Want(parsed.Groups[0], 0)
}

func TestWrite(t *testing.T) {
	const portName = "Eth1/1"
	for _, test := range []struct {
		name     string
		settings string // The policy has these beside its defaults.
		config   string // A fix is for the port in this file. It is empty for a whole configuration.
		steps    fabric.Step
		want     string
	}{
		{
			name:     "a whole configuration",
			settings: "mtu = 9000\nroce.vlan = 100",
			steps:    fabric.StepsPort,
			want: `
dcb priority-flow-control enable force
dcb priority-flow-control priority 3 enable
vlan 100
exit
interface ethernet 1/1 mtu 9000 force
interface ethernet 1/1 switchport mode hybrid
interface ethernet 1/1 switchport hybrid allowed-vlan add 100
interface ethernet 1/1 flowcontrol receive off force
interface ethernet 1/1 flowcontrol send off force
interface ethernet 1/1 qos trust L3
interface ethernet 1/1 qos map dscp 26 to switch-priority 3
interface ethernet 1/1 qos map dscp 48 to switch-priority 6
interface ethernet 1/1 qos map dscp 24 to switch-priority 0
interface ethernet 1/1 qos map dscp 25 to switch-priority 0
interface ethernet 1/1 qos map dscp 27 to switch-priority 0
interface ethernet 1/1 qos map dscp 28 to switch-priority 0
interface ethernet 1/1 qos map dscp 29 to switch-priority 0
interface ethernet 1/1 qos map dscp 30 to switch-priority 0
interface ethernet 1/1 qos map dscp 31 to switch-priority 0
interface ethernet 1/1 dcb priority-flow-control mode on force
interface ethernet 1/1 traffic-class 0 bind switch-priority 0
interface ethernet 1/1 traffic-class 0 dcb ets wrr 50
interface ethernet 1/1 traffic-class 3 bind switch-priority 3
interface ethernet 1/1 traffic-class 3 dcb ets wrr 50
interface ethernet 1/1 traffic-class 3 congestion-control ecn minimum-absolute 7 maximum-absolute 500
interface ethernet 1/1 traffic-class 6 bind switch-priority 6
interface ethernet 1/1 traffic-class 6 dcb ets strict
`,
		},
		{
			name: "a fix by PCP changes only the wrong entry",
			settings: `trust = "pcp"
roce.vlan = 7`,
			config: "interface ethernet 1/1 qos map pcp 3 to switch-priority 5\n",
			steps:  fabric.StepClassify,
			want: `
interface ethernet 1/1 qos map pcp 3 dei 0 to switch-priority 3
`,
		},
		{
			name:     "a trunk stays a trunk",
			settings: "roce.vlan = 100",
			config:   "interface ethernet 1/1 switchport mode trunk\n",
			steps:    fabric.StepVLAN,
			want: `
vlan 100
exit
interface ethernet 1/1 switchport trunk allowed-vlan add 100
`,
		},
		{
			name:     "a routed port becomes hybrid",
			settings: "roce.vlan = 100",
			config:   "interface ethernet 1/1 no switchport force\n",
			steps:    fabric.StepVLAN,
			want: `
vlan 100
exit
interface ethernet 1/1 switchport force
interface ethernet 1/1 switchport mode hybrid
interface ethernet 1/1 switchport hybrid allowed-vlan add 100
`,
		},
		{
			name:     "the MTU of a member goes on its channel",
			settings: "mtu = 9000",
			config:   "interface ethernet 1/1 mlag-channel-group 5 mode active\n",
			steps:    fabric.StepMTU,
			want: `
interface mlag-port-channel 5 mtu 9000 force
`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			port := &fabric.Port{Name: portName}
			if test.config != "" {
				port = ifacetest.Read(t, Dialect(), test.config).Find(portName)
			}
			lines, err := write(wantedBy(t, test.settings), test.steps, []*fabric.Port{port})
			if err != nil {
				t.Fatal(err)
			}
			if got := "\n" + strings.Join(lines, "\n") + "\n"; got != test.want {
				t.Errorf("got:%s\nwant:%s", got, test.want)
			}
		})
	}
}

func TestWriteRefusesTooLargeAnMTU(t *testing.T) {
	_, err := Dialect().Render(wantedBy(t, "mtu = 9500"), []string{"Eth1/1"})
	if err == nil || !strings.Contains(err.Error(), "whose limit is 9216") {
		t.Errorf("got the error %v", err)
	}
}

func TestWriteNamesRanges(t *testing.T) {
	ports := []*fabric.Port{{Name: "Eth1/9"}, {Name: "Eth1/10"}, {Name: "Eth1/12"}}
	got, err := write(wantedBy(t, "mtu = 9000"), fabric.StepMTU, ports)
	want := []string{"interface ethernet 1/9-1/10 mtu 9000 force", "interface ethernet 1/12 mtu 9000 force"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}
