package check

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type gpu struct {
	driver string
	chain  []string // as pciChain gives it
}

func (m *machine) findGPUs() (gpus []gpu) {
	for _, driver := range []string{"nvidia", "amdgpu"} {
		for _, link := range m.glob("sys/bus/pci/drivers/" + driver + "/*:*") {
			gpus = append(gpus, gpu{driver, m.pciChain(link)})
		}
	}
	return gpus
}

// accessControl looks at the switch ports between the NIC and the GPUs beside it.
// Traffic to any other GPU passes the root complex whatever ACS says.
func accessControl(p *port) verdict {
	m := p.machine
	if m.gpus() == nil || p.RDMA == nil {
		return notApplicable()
	}
	own := m.pciChain(p.Sysfs("device"))
	var between []string
	for _, g := range m.gpus() {
		if shared := slices.IndexFunc(own, func(dir string) bool { return slices.Contains(g.chain, dir) }); shared > 0 {
			if theirs := slices.Index(g.chain, own[shared]); theirs > 0 {
				between = slices.Concat(between, own[1:shared], g.chain[1:theirs])
			}
		}
	}
	if between == nil {
		return notApplicable()
	}
	slices.Sort(between)
	var bridges, commands []string
	for _, dir := range slices.Compact(between) {
		config, err := os.ReadFile(m.Path(dir, "config"))
		const shownToUsers = 64
		if err == nil && len(config) <= shownToUsers {
			err = fs.ErrPermission
		}
		if err != nil {
			return unread("the ACS bits of the PCIe bridges", err)
		}
		if bridge := filepath.Base(dir); redirectsPeers(config) {
			bridges, commands = append(bridges, bridge), append(commands, fmt.Sprintf("setpci -s %s ECAP_ACS+6.w=0", bridge))
		}
	}
	if bridges == nil {
		return pass()
	}
	return warn("ACS on %s sends traffic between %s and its GPU round by the CPU", strings.Join(bridges, ", "), p.Name).
		fix("%s  # on bare metal only, as it weakens isolation; the BIOS has a lasting setting", strings.Join(commands, " && "))
}

// redirectsPeers walks the extended capabilities to the ACS control register.
func redirectsPeers(config []byte) bool {
	const first, idACS, control, redirectRequests, redirectCompletions = 0x100, 0x000d, 6, 1 << 2, 1 << 3
	at := first
	for range len(config) / 4 { // a broken list may loop
		if at < first || at+control+2 > len(config) {
			break
		}
		header := binary.LittleEndian.Uint32(config[at:])
		if uint16(header) == idACS {
			return binary.LittleEndian.Uint16(config[at+control:])&(redirectRequests|redirectCompletions) != 0
		}
		at = int(header>>20) &^ 3
	}
	return false
}

// iommu judges Intel's and AMD's only: on Arm GPU servers, translation is the normal state.
func iommu(p *port) verdict {
	m := p.machine
	if m.gpus() == nil || p.RDMA == nil {
		return notApplicable()
	}
	unit, _ := os.Readlink(m.Path(p.Sysfs("device/iommu")))
	isX86 := strings.HasPrefix(filepath.Base(unit), "dmar") || strings.HasPrefix(filepath.Base(unit), "ivhd")
	if mode := m.read(p.Sysfs("device/iommu_group/type")); isX86 && strings.HasPrefix(mode, "DMA") {
		return warn("the IOMMU translates the DMA of %s, which slows or breaks transfers to GPU memory", p.Name).values("identity", mode).
			fix("on bare metal, boot with iommu=pt, which weakens isolation")
	}
	return pass()
}

func peerMemory(m *machine) []verdict {
	if !m.usesRDMA() || !slices.ContainsFunc(m.gpus(), func(g gpu) bool { return g.driver == "nvidia" }) {
		return nil
	}
	hasDMABuf := strings.Contains(m.read("proc/driver/nvidia/version"), "Open Kernel Module")
	if hasDMABuf || m.has("sys/module/nvidia_peermem") || m.has("sys/module/nv_peer_mem") {
		return []verdict{pass()}
	}
	return []verdict{warn("nvidia_peermem is not loaded, and only NVIDIA's open kernel module offers DMA-BUF instead, so GPUDirect RDMA is off").
		fix("modprobe nvidia_peermem  # if that fails, rebuild the GPU driver after installing the RDMA stack")}
}
