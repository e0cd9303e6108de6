package nxos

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
	const portName = "Ethernet1/1"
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
class-map type qos match-any roce_dscp26
 match dscp 26
 exit
!
class-map type qos match-any roce_dscp48
 match dscp 48
 exit
!
policy-map type qos roce_gpu_dscp
 class roce_dscp26
  set qos-group 3
  exit
 class roce_dscp48
  set qos-group 6
  exit
 exit
!
policy-map type network-qos roce_gpu_nq
 class type network-qos c-8q-nq3
  pause pfc-cos 3
  mtu 9216
  exit
 class type network-qos c-8q-nq-default
  mtu 9216
  exit
 exit
!
policy-map type queuing roce_gpu_out
 class type queuing c-out-8q-q7
  priority level 1
  exit
 class type queuing c-out-8q-q6
  priority level 2
  exit
 class type queuing c-out-8q-q5
  bandwidth remaining percent 0
  exit
 class type queuing c-out-8q-q4
  bandwidth remaining percent 0
  exit
 class type queuing c-out-8q-q3
  bandwidth remaining percent 50
  random-detect minimum-threshold 7 kbytes maximum-threshold 500 kbytes drop-probability 25 weight 0 ecn
  exit
 class type queuing c-out-8q-q2
  bandwidth remaining percent 0
  exit
 class type queuing c-out-8q-q1
  bandwidth remaining percent 0
  exit
 class type queuing c-out-8q-q-default
  bandwidth remaining percent 50
  exit
 exit
!
system qos
 service-policy type network-qos roce_gpu_nq
 service-policy type queuing output roce_gpu_out
 exit
!
vlan 100
exit
interface Ethernet1/1
 switchport
 switchport mode trunk
 switchport trunk allowed vlan 100
 mtu 9000
 flowcontrol receive off
 flowcontrol send off
 priority-flow-control mode on
 service-policy type qos input roce_gpu_dscp
 exit
!
`,
		},
		{
			name: "a fix by PCP replaces the input policy",
			settings: `trust = "pcp"
roce.vlan = 7`,
			config: "policy-map type qos old\ninterface Ethernet1/1\n service-policy type qos input old\n",
			steps:  fabric.StepTrust,
			want: `
class-map type qos match-any roce_cos3
 match cos 3
 exit
!
class-map type qos match-any roce_cos6
 match cos 6
 exit
!
policy-map type qos roce_gpu_pcp
 class roce_cos3
  set qos-group 3
  exit
 class roce_cos6
  set qos-group 6
  exit
 exit
!
interface Ethernet1/1
 no service-policy type qos input old
 service-policy type qos input roce_gpu_pcp
 exit
!
`,
		},
		{
			name: "a fix takes back a stray pause, and a member repeats the mode",
			config: `
policy-map type network-qos n
 class type network-qos c-8q-nq4
  pause pfc-cos 4
system qos
 service-policy type network-qos n
interface Ethernet1/1
 channel-group 5
 priority-flow-control mode on
`,
			steps: fabric.StepPFC,
			want: `
policy-map type network-qos roce_gpu_nq
 class type network-qos c-8q-nq4
  no pause pfc-cos 4
  exit
 class type network-qos c-8q-nq3
  pause pfc-cos 3
  mtu 9216
  exit
 class type network-qos c-8q-nq-default
  mtu 9216
  exit
 exit
!
system qos
 service-policy type network-qos roce_gpu_nq
 exit
!
interface Ethernet1/1
 priority-flow-control mode on
 exit
!
interface port-channel5
 priority-flow-control mode on
 exit
!
`,
		},
		{
			name:     "a trunk keeps its VLANs",
			settings: "roce.vlan = 100",
			config:   "interface Ethernet1/1\n switchport mode trunk\n switchport trunk allowed vlan 5\n",
			steps:    fabric.StepVLAN,
			want: `
vlan 100
exit
interface Ethernet1/1
 switchport trunk allowed vlan add 100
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
	_, err := Dialect().Render(wantedBy(t, "mtu = 9500"), []string{"Ethernet1/1"})
	if err == nil || !strings.Contains(err.Error(), "whose limit is 9216") {
		t.Errorf("got the error %v", err)
	}
}
