package check

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/roce-host/roce-host/rdma"
)

func transport(p *port) verdict {
	enable := strings.ReplaceAll(p.Rules.EnableRoCE, "PCI", quote(p.Driver.Bus))
	inFirmware := "turn RoCE on in the adapter's firmware setup, then reboot"
	switch {
	case p.IPoIB:
		return notApplicable()
	case p.isRoCE():
		return pass()
	case p.RDMA != nil:
		return p.broken("%s runs %s, not RoCE", p.Name, cmp.Or(p.RDMA.Protocol, "another protocol")).
			values(rdma.RoCE, p.RDMA.Protocol).fix("%s", cmp.Or(enable, inFirmware))
	}
	module, none := p.Rules.Module, p.Name+" has no RDMA device"
	if on, err := p.Host.Kernel.Network.DevlinkFlag(p.Driver.Bus, "enable_roce"); err == nil && !on {
		return p.broken("%s: devlink's enable_roce is false", none).fix("%s", cmp.Or(enable, inFirmware))
	}
	switch {
	case !p.machine.has("sys/module", module):
		return p.broken("%s: %s is not loaded", none, module).fix("modprobe %s  # if it is missing after each boot, look for a blacklist in /etc/modprobe.d", module)
	case p.Bond != nil && p.Rules.RefusesInBond:
		return p.broken("%s: %s withdraws RDMA from the members of a bond", none, p.Driver.Name).fix("take it out of %s", p.Bond.Name)
	}
	return p.broken("%s, although %s is loaded", none, module).fix("look in dmesg for the driver's reason; %s", inFirmware)
}

// nodeGUID finds a VF whose PF gave it no MAC, from which the GUID is made.
func nodeGUID(p *port) verdict {
	if p.RDMA == nil || !p.IsVF() {
		return notApplicable()
	}
	if p.RDMA.NodeGUID != 0 {
		return pass()
	}
	pf, number := "PF", "NUMBER"
	if names := p.machine.glob(p.Sysfs("device/physfn/net/*")); names != nil {
		pf = quote(filepath.Base(names[0]))
	}
	for _, link := range p.machine.glob(p.Sysfs("device/physfn/virtfn*")) {
		if target, _ := os.Readlink(p.machine.Path(link)); filepath.Base(target) == p.Driver.Bus {
			number = strings.TrimPrefix(filepath.Base(link), "virtfn")
		}
	}
	tell := func(file string) string {
		return fmt.Sprintf("echo %s > %s", quote(p.Driver.Bus), quote("/sys/bus/pci/drivers/"+p.Driver.Name+"/"+file))
	}
	return p.broken("%s has a node GUID of 0, so rdma_cm cannot use it", p.RDMA.Device).
		fix("ip link set dev %s vf %s mac %s && %s && %s  # when no job uses the VF", pf, number, p.Address, tell("unbind"), tell("bind"))
}

// netnsMode only reports: either mode is right for some device plug-ins and wrong for others.
func netnsMode(m *machine) []verdict {
	if !m.usesRDMA() {
		return nil
	}
	exclusive, err := m.Kernel.RDMA.ExclusiveNetns()
	if err != nil {
		return []verdict{unread("the RDMA namespace mode", err)}
	}
	mode := "shared"
	if exclusive {
		mode = "exclusive"
	}
	return []verdict{pass().values(mode, mode)}
}
