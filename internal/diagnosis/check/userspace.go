package check

import (
	"path/filepath"
	"strings"
)

const providerDir = "etc/libibverbs.d"

// verbsAccess follows the steps by which libibverbs opens a device.
func verbsAccess(p *port) verdict {
	if p.RDMA == nil {
		return notApplicable()
	}
	m, provider := p.machine, p.Rules.Provider
	if p.SoftRoCE() {
		provider.Name, provider.StockABI = "rxe", ""
	}
	// Only uverbs gives the active MTU, so having it proves that the node works.
	if attributes, _ := p.RDMA.Attributes(); attributes.ActiveMTU == 0 || provider.StockABI != "" {
		dir := m.uverbsOf(p.RDMA.Device)
		if dir == "" {
			return warn("%s has no verbs device, so only the kernel can use it", p.RDMA.Device).fix("modprobe ib_uverbs")
		}
		if node := "/dev/infiniband/" + filepath.Base(dir); !m.has(node) {
			return p.broken("%s is missing, so no program can open %s", node, p.RDMA.Device).fix("%s", m.makeNode(node, dir))
		}
		if abi := m.read(dir, "abi_version"); provider.StockABI != "" && abi != provider.StockABI {
			library := "libibverbs/lib" + provider.Name + "-rdmav*.so"
			if stock := m.glob("usr/lib*/"+library, "usr/lib/*-linux-gnu/"+library); stock != nil {
				return warn("the kernel's %s speaks ABI %s, but rdma-core's provider speaks %s", provider.Name, abi, provider.StockABI).
					at(stock[0]).fix("install the vendor's lib%s and move this one aside, in container images too; or use the kernel's own module", provider.Name)
			}
		}
	}
	// A host without libibverbs runs its jobs in containers, or uses RDMA from the kernel.
	if file := provider.Name + ".driver"; provider.Name != "" && !m.has(providerDir, file) && m.has(providerDir) {
		return warn("libibverbs has no %s provider, so programs find no device and may fall back to TCP", provider.Name).
			fix("echo 'driver %s' > /%s/%s  # if the library is missing too, install ibverbs-providers or libibverbs", provider.Name, providerDir, file)
	}
	return pass()
}

func (m *machine) uverbsOf(device string) string {
	for _, dir := range m.glob("sys/class/infiniband_verbs/uverbs*") {
		if m.read(dir, "ibdev") == device {
			return dir
		}
	}
	return ""
}

func (m *machine) makeNode(node, sysfs string) string {
	major, minor, _ := strings.Cut(m.read(sysfs, "dev"), ":")
	return "mkdir -p /dev/infiniband && mknod -m 666 " + node + " c " + major + " " + minor + "  # in a container, pass it in instead"
}

func connectionManager(m *machine) []verdict {
	const node, sysfs = "/dev/infiniband/rdma_cm", "sys/class/misc/rdma_cm"
	if !m.usesRDMA() || m.has(node) {
		return nil
	}
	missing := warn("%s is missing, so programs that connect through rdma_cm fail", node)
	switch {
	case m.has(sysfs):
		return []verdict{missing.fix("%s", m.makeNode(node, sysfs))}
	case m.has(providerDir):
		return []verdict{missing.fix("modprobe rdma_ucm")}
	}
	return nil
}
