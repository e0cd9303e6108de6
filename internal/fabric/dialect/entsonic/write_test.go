package entsonic

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

const groupOnVLAN = `mtu = 9000
roce = { priority = 4, dscp = 34, vlan = 100 }
`

const rendered = `qos map dscp-tc roce_gpu
 dscp 0-33,35-47,49-63 traffic-class 0
 dscp 34 traffic-class 4
 dscp 48 traffic-class 6
 exit
!
! Lossless buffers need roce enable or buffer init lossless, once. Either reloads the switch.
qos map tc-pg roce_gpu
 traffic-class 4 priority-group 4
 traffic-class 0-3,5-7 priority-group 7
 exit
!
qos map tc-queue roce_gpu
 traffic-class 0-3,5,7 queue 0
 traffic-class 4 queue 4
 traffic-class 6 queue 6
 exit
!
qos map pfc-priority-queue roce_gpu
 pfc-priority 0-3,5,7 queue 0
 pfc-priority 4 queue 4
 pfc-priority 6 queue 6
 exit
!
qos scheduler-policy roce_gpu
 queue 0
  type dwrr
  weight 50
  exit
 queue 4
  type dwrr
  weight 50
  exit
 queue 6
  type strict
  exit
 exit
!
qos wred-policy roce_gpu
 green minimum-threshold 7 maximum-threshold 500 drop-probability 25
 ecn green
 exit
!
interface Vlan100
 no shutdown
 exit
!
interface Ethernet0
 mtu 9000
 switchport trunk allowed Vlan add 100
 qos-map dscp-tc roce_gpu
 qos-map tc-pg roce_gpu
 qos-map tc-queue roce_gpu
 qos-map pfc-priority-queue roce_gpu
 scheduler-policy roce_gpu
 queue 4 wred-policy roce_gpu
 priority-flow-control priority 4
 priority-flow-control watchdog action drop
 priority-flow-control watchdog on detect-time 200
 priority-flow-control watchdog restore-time 400
 exit
!
`

func TestWrite(t *testing.T) {
	lines, err := Dialect().Render(ifacetest.WantedBy(t, groupOnVLAN), []string{"Ethernet0"})
	if diff := cmp.Diff(rendered, strings.Join(lines, "\n")+"\n"); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
