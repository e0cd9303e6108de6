package os10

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
	const portName = "ethernet1/1/1"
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
class-map type network-qos roce_group3
 match qos-group 3
 exit
!
policy-map type network-qos roce_gpu_pfc
 class roce_group3
  pause
  pfc-cos 3
  exit
 exit
!
trust dscp-map roce_gpu
 qos-group 0 dscp 0-25,27-47,49-63
 qos-group 3 dscp 26
 qos-group 6 dscp 48
 exit
!
qos-map traffic-class roce_gpu
 queue 0 qos-group 0-2,4-5,7
 queue 3 qos-group 3
 queue 6 qos-group 6
 exit
!
wred roce_gpu
 random-detect color green minimum-threshold 7 maximum-threshold 500 drop-probability 25
 random-detect ecn
 exit
!
class-map type queuing roce_queue0
 match queue 0
 exit
!
class-map type queuing roce_queue3
 match queue 3
 exit
!
class-map type queuing roce_queue6
 match queue 6
 exit
!
policy-map type queuing roce_gpu_ets
 class roce_queue0
  bandwidth percent 50
  exit
 class roce_queue3
  bandwidth percent 50
  random-detect roce_gpu
  exit
 class roce_queue6
  priority
  exit
 exit
!
interface vlan100
 no shutdown
 exit
!
interface ethernet1/1/1
 mtu 9032
 switchport mode trunk
 switchport trunk allowed vlan 100
 flowcontrol receive off
 flowcontrol transmit off
 trust-map dscp roce_gpu
 service-policy input type network-qos roce_gpu_pfc
 priority-flow-control mode on
 qos-map traffic-class roce_gpu
 service-policy output type queuing roce_gpu_ets
 ets mode on
 exit
!
`,
		},
		{
			name: "a fix by PCP takes the DSCP map off",
			settings: `trust = "pcp"
roce.vlan = 7`,
			config: "interface ethernet1/1/1\n trust-map dscp default\n",
			steps:  fabric.StepTrust,
			want: `
trust dot1p-map roce_gpu
 qos-group 0 dot1p 0
 qos-group 1 dot1p 1
 qos-group 2 dot1p 2
 qos-group 3 dot1p 3
 qos-group 4 dot1p 4
 qos-group 5 dot1p 5
 qos-group 6 dot1p 6
 qos-group 7 dot1p 7
 exit
!
interface ethernet1/1/1
 no trust-map dscp
 trust-map dot1p roce_gpu
 exit
!
`,
		},
		{
			name: "a fix amends its own PFC policy",
			config: `
class-map type network-qos roce_group4
 match qos-group 4
policy-map type network-qos roce_gpu_pfc
 class roce_group4
  pause
  pfc-cos 4
interface ethernet1/1/1
 service-policy input type network-qos roce_gpu_pfc
 priority-flow-control mode on
`,
			steps: fabric.StepPFC,
			want: `
class-map type network-qos roce_group3
 match qos-group 3
 exit
!
policy-map type network-qos roce_gpu_pfc
 no class roce_group4
 class roce_group3
  pause
  pfc-cos 3
  exit
 exit
!
interface ethernet1/1/1
 no service-policy input type network-qos roce_gpu_pfc
 flowcontrol receive off
 flowcontrol transmit off
 service-policy input type network-qos roce_gpu_pfc
 priority-flow-control mode on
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
	_, err := Dialect().Render(wantedBy(t, "mtu = 9500"), []string{"ethernet1/1/1"})
	if err == nil || !strings.Contains(err.Error(), "whose limit is 9216") {
		t.Errorf("got the error %v", err)
	}
}
