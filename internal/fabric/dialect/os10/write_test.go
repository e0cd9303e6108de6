package os10

import (
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

func TestWrite(t *testing.T) {
	ifacetest.RunWrite(t, Dialect(), "ethernet1/1/1", []ifacetest.WriteCase{
		{
			Name:     "a whole configuration",
			Settings: "mtu = 9000\nroce.vlan = 100",
			Steps:    fabric.StepsPort,
			Want: `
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
 mtu 9216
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
			Name: "a fix by PCP takes the DSCP map off",
			Settings: `trust = "pcp"
roce.vlan = 7`,
			Config: "interface ethernet1/1/1\n trust-map dscp default\n",
			Steps:  fabric.StepTrust,
			Want: `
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
			Name: "a fix adds to the PFC policy, and keeps its other classes",
			Config: `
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
			Steps: fabric.StepPFC,
			Want: `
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
`,
		},
		{
			Name: "a fix of ECN keeps the thresholds and the shares",
			Config: `
class-map type queuing q3
 match queue 3
wred W
 random-detect color green minimum-threshold 100 maximum-threshold 600
policy-map type queuing OUT
 class q3
  bandwidth percent 70
  random-detect W
interface ethernet1/1/1
 service-policy output type queuing OUT
`,
			Steps: fabric.StepECN,
			Want:  "\nwred W\n random-detect ecn\n exit\n!\n",
		},
		{
			Name:     "a routed port gets a subinterface",
			Settings: "roce.vlan = 7",
			Config:   "interface ethernet1/1/1\n no switchport\n ip address 192.0.2.0/31\n",
			Steps:    fabric.StepVLAN,
			Want:     "\ninterface ethernet1/1/1.7\n encapsulation dot1q vlan 7\n no shutdown\n exit\n!\n",
		},
	})
}

func TestWriteRefusesTooLargeAnMTU(t *testing.T) {
	_, err := Dialect().Render(ifacetest.WantedBy(t, "mtu = 9500"), []string{"ethernet1/1/1"})
	if err == nil || !strings.Contains(err.Error(), "whose limit is 9216") {
		t.Errorf("got the error %v", err)
	}
}
