package check

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A gpu is a PCI function that a GPU's driver is bound to.
type gpu struct {
	driver string
	chain  []string // It holds the sysfs folders of the GPU and of the bridges above it.
}

func (m *machine) findGPUs() (gpus []gpu) {
	for _, driver := range []string{"nvidia", "amdgpu"} {
		for _, link := range m.glob("sys/bus/pci/drivers/" + driver + "/*:*") {
			gpus = append(gpus, gpu{driver, m.pciChain(link)})
		}
	}
	return gpus
}

// mayServeGPU reports whether the port could be used for GPUDirect RDMA.
func mayServeGPU(p *checkedPort) bool { return hasRDMA(p) && p.machine.gpus() != nil }

// These describe PCIe's configuration space, and the capability for Access Control Services (ACS) in it.
const (
	configShownToUsers      = 64 // Only root can read more bytes than these.
	firstExtendedCapability = 0x100
	acsCapabilityID         = 0x000d
	acsControlOffset        = 6
	acsRedirects            = 1<<2 | 1<<3 // These bits redirect requests and completions to the root complex.
)

// accessControl finds ACS on the switch ports between the NIC and the GPUs beside it.
// Traffic to any other GPU passes the root complex whatever ACS says.
func accessControl(p *checkedPort) verdict {
	between := bridgesToGPUs(p)
	if len(between) == 0 {
		return notApplicable()
	}
	var bridges, commands []string
	for _, dir := range between {
		config, err := os.ReadFile(p.machine.Path(dir, "config"))
		if err != nil || len(config) <= configShownToUsers {
			return unreadable("the ACS bits of the PCIe bridges", cmp.Or(err, fs.ErrPermission))
		}
		if redirectsPeers(config) {
			bridges = append(bridges, filepath.Base(dir))
			commands = append(commands, fmt.Sprintf("setpci -s %s ECAP_ACS+6.w=0", filepath.Base(dir)))
		}
	}
	if bridges == nil {
		return pass()
	}
	return warn("ACS on %s sends traffic between %s and its GPU round by the CPU", strings.Join(bridges, ", "), p.Name).
		fix("%s  # on bare metal only, as it weakens isolation; the BIOS has a lasting setting",
			strings.Join(commands, " && "))
}

// bridgesToGPUs lists the sysfs folders of the bridges on the way from the port to each GPU under the same bridge.
func bridgesToGPUs(p *checkedPort) (between []string) {
	chain := p.machine.pciChain(p.Sysfs("device"))
	for _, g := range p.machine.gpus() {
		aboveNIC := slices.IndexFunc(chain, func(dir string) bool { return slices.Contains(g.chain, dir) })
		if aboveNIC <= 0 {
			continue
		}
		if aboveGPU := slices.Index(g.chain, chain[aboveNIC]); aboveGPU > 0 {
			between = slices.Concat(between, chain[1:aboveNIC], g.chain[1:aboveGPU])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(between)))
}

func usesRDMAWithNVIDIA(m *machine) bool {
	return usesRDMA(m) && slices.ContainsFunc(m.gpus(), func(g gpu) bool { return g.driver == "nvidia" })
}

// redirectsPeers walks the extended capabilities to the ACS control register.
func redirectsPeers(config []byte) bool {
	at := firstExtendedCapability
	for range len(config) / 4 { // A broken list may loop, but no list has more headers than this.
		if at < firstExtendedCapability || at+acsControlOffset+2 > len(config) {
			break
		}
		// A header has the capability's id in its low 16 bits, and the offset of the next one in its top 12.
		header := binary.LittleEndian.Uint32(config[at:])
		if uint16(header) == acsCapabilityID {
			return binary.LittleEndian.Uint16(config[at+acsControlOffset:])&acsRedirects != 0
		}
		at = int(header>>20) &^ 3
	}
	return false
}

// iommu judges only the IOMMUs of Intel and AMD: on Arm GPU servers, translation is the normal state.
func iommu(p *checkedPort) verdict {
	unit, _ := os.Readlink(p.machine.Path(p.Sysfs("device/iommu")))
	isX86 := strings.HasPrefix(filepath.Base(unit), "dmar") || strings.HasPrefix(filepath.Base(unit), "ivhd")
	if mode := p.machine.read(p.Sysfs("device/iommu_group/type")); isX86 && strings.HasPrefix(mode, "DMA") {
		return warn("the IOMMU translates the DMA of %s, which slows or breaks transfers to GPU memory", p.Name).
			wantGot("identity", mode).fix("on bare metal, boot with iommu=pt, which weakens isolation")
	}
	return pass()
}

// peerMemory finds a host on which a NIC has no way to reach the memory of NVIDIA's GPUs.
func peerMemory(m *machine) []verdict {
	hasDMABuf := strings.Contains(m.read("proc/driver/nvidia/version"), "Open Kernel Module")
	if hasDMABuf || m.has("sys/module/nvidia_peermem") || m.has("sys/module/nv_peer_mem") {
		return []verdict{pass()}
	}
	return []verdict{warn("nvidia_peermem is not loaded, " +
		"and only NVIDIA's open kernel module offers DMA-BUF instead, so GPUDirect RDMA is off").
		fix("modprobe nvidia_peermem  # if that fails, rebuild the GPU driver after installing the RDMA stack")}
}
