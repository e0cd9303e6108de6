package junos

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

func TestAFileThatATerminalHasWrappedIsNotJudged(t *testing.T) {
	const whole = "set interfaces et-0/0/1 mtu 9216\nset interfaces et-0/0/2 mtu 9216\ncommit\n"
	if sw := ifacetest.Read(t, Dialect(), whole); !sw.Ports[0].MTU.Known() || sw.Remarks != nil {
		t.Errorf("a whole file gives the MTU %+v, and the remarks %v", sw.Ports[0].MTU, sw.Remarks)
	}
	const wrapped = "set system host-name a\nset interfaces et-0/0/1 mtu 921\n6\nset interfaces et-0/0/2 mtu 921\n6\n"
	sw := ifacetest.Read(t, Dialect(), wrapped)
	if mtu := sw.Ports[0].MTU; mtu.Known() || mtu.Line != 2 || len(sw.Remarks) == 0 {
		t.Errorf("a wrapped file gives the MTU %+v, and the remarks %v", mtu, sw.Remarks)
	}
}
