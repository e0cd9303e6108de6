package eos

import (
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
	const portName = "Ethernet1"
	for _, test := range []struct {
		name     string
		settings string // The policy has these beside its defaults.
		config   string // A fix is for the port in this file. It is empty for a whole configuration.
		steps    fabric.Step
		want     string
	}{
		{
			name:     "a whole configuration by DSCP",
			settings: "mtu = 9000\nroce.vlan = 100",
			steps:    fabric.StepsPort,
			want: `
qos map dscp 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 27 28 29 30 31 32` +
				` 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 49 50 51 52 53 54 55 56 57 58 59` +
				` 60 61 62 63 to traffic-class 0
qos map dscp 26 to traffic-class 3
qos map dscp 48 to traffic-class 6
qos map traffic-class 0 to tx-queue 0
qos map traffic-class 3 to tx-queue 3
qos map traffic-class 6 to tx-queue 6
! Platforms with separate unicast queues, such as the 7060X, take uc-tx-queue for tx-queue.
qos profile roce_gpu
 qos trust dscp
 priority-flow-control on
 priority-flow-control priority 3 no-drop
 tx-queue 0
  no priority
  bandwidth percent 50
  exit
 tx-queue 3
  no priority
  bandwidth percent 50
  random-detect ecn minimum-threshold 7 kbytes maximum-threshold 500 kbytes max-mark-probability 25
  exit
 tx-queue 6
  priority strict
  exit
 exit
!
vlan 100
exit
interface Ethernet1
 switchport
 switchport mode trunk
 switchport trunk allowed vlan 100
 mtu 9000
 l2 mtu 9022
 service-profile roce_gpu
 flowcontrol send off
 flowcontrol receive off
 exit
!
`,
		},
		{
			name: "a whole configuration by PCP moves a strict queue up",
			settings: `trust = "pcp"
roce = {priority = 5, vlan = 7}
cnp.priority = 2`,
			steps: fabric.StepsPort,
			want: `
qos map cos 0 to traffic-class 0
qos map cos 2 to traffic-class 2
qos map cos 5 to traffic-class 5
qos map traffic-class 0 to tx-queue 0
qos map traffic-class 2 to tx-queue 6
qos map traffic-class 5 to tx-queue 5
! Platforms with separate unicast queues, such as the 7060X, take uc-tx-queue for tx-queue.
qos profile roce_gpu
 qos trust cos
 priority-flow-control on
 priority-flow-control priority 5 no-drop
 tx-queue 0
  no priority
  bandwidth percent 50
  exit
 tx-queue 6
  priority strict
  exit
 tx-queue 5
  no priority
  bandwidth percent 50
  random-detect ecn minimum-threshold 7 kbytes maximum-threshold 500 kbytes max-mark-probability 25
  exit
 exit
!
vlan 7
exit
interface Ethernet1
 switchport
 switchport mode trunk
 switchport trunk allowed vlan 7
 service-profile roce_gpu
 flowcontrol send off
 flowcontrol receive off
 exit
!
`,
		},
		{
			name:   "a fix leaves unmarked traffic in class 1",
			config: "hostname a\ninterface Ethernet1\n tx-queue 7\n  no priority\n",
			steps:  fabric.StepSchedule,
			want: `
interface Ethernet1
 tx-queue 1
  no priority
  bandwidth percent 50
  exit
 tx-queue 3
  no priority
  bandwidth percent 50
  random-detect ecn minimum-threshold 7 kbytes maximum-threshold 500 kbytes max-mark-probability 25
  exit
 tx-queue 6
  priority strict
  exit
 tx-queue 4
  priority strict
  exit
 tx-queue 5
  priority strict
  exit
 tx-queue 7
  priority strict
  exit
 exit
!
`,
		},
		{
			name:   "a fix changes only the wrong entry of the global map",
			config: "hostname a\nqos map dscp 26 to traffic-class 5\ninterface Ethernet1\n",
			steps:  fabric.StepClassify,
			want: `
qos map dscp 26 to traffic-class 3
interface Ethernet1
 qos trust dscp
 exit
!
`,
		},
		{
			name:   "a fix lifts the global override",
			config: "priority-flow-control all off\ninterface Ethernet1\n",
			steps:  fabric.StepPFC,
			want: `
no priority-flow-control all off
interface Ethernet1
 priority-flow-control on
 priority-flow-control priority 3 no-drop
 exit
!
`,
		},
		{
			name:   "a fix makes a stray priority lossy",
			config: "interface Ethernet1\n priority-flow-control on\n priority-flow-control priority 4 no-drop\n",
			steps:  fabric.StepPFC,
			want: `
interface Ethernet1
 priority-flow-control on
 priority-flow-control priority 3 no-drop
 priority-flow-control priority 4 drop
 exit
!
`,
		},
		{
			name:     "the MTU of a member goes on its channel",
			settings: "mtu = 9000",
			config:   "interface Port-Channel5\n l2 mru 2000\ninterface Ethernet1\n channel-group 5 mode active\n",
			steps:    fabric.StepMTU,
			want: `
interface Port-Channel5
 l2 mtu 9022
 no l2 mru
 exit
!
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
	_, err := Dialect().Render(wantedBy(t, "mtu = 9500"), []string{"Ethernet1"})
	if err == nil || !strings.Contains(err.Error(), "whose limit is 9214") {
		t.Errorf("got the error %v", err)
	}
}

func TestWriteRefusesAStrictQueueWithNoPlace(t *testing.T) {
	_, err := Dialect().Render(wantedBy(t, "roce.priority = 7\ncnp.priority = 6"), []string{"Ethernet1"})
	if err == nil || !strings.Contains(err.Error(), "use a lower priority for RoCE") {
		t.Errorf("got the error %v", err)
	}
}
