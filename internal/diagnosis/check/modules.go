package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mixedModules looks only at the consumers that the host is set up to load:
// every host with a vendor's stack has stock ones that it never uses.
func mixedModules(m *machine) (verdicts []verdict) {
	if !strings.Contains(m.read("sys/module/ib_core/taint"), "O") {
		return nil
	}
	wanted := slices.DeleteFunc(m.wantedConsumers(), func(module string) bool { return m.has("sys/module", module) })
	if len(wanted) == 0 {
		return []verdict{pass()}
	}
	path := filepath.Join("/lib/modules", m.read("proc/sys/kernel/osrelease"), "modules.dep")
	index, err := os.ReadFile(m.Path(path))
	if err != nil {
		return []verdict{unread(path, err)}
	}
	for line := range strings.Lines(string(index)) {
		file, _, _ := strings.Cut(line, ":")
		module, _, _ := strings.Cut(filepath.Base(file), ".ko")
		if strings.HasPrefix(file, "kernel/") && slices.Contains(wanted, moduleName(module)) {
			verdicts = append(verdicts, warn("ib_core is a vendor's, but %s is the kernel's own and is not loaded: their symbols are likely to disagree", module).
				at(path).fix("install the vendor's build of %s, or go back to the kernel's own RDMA modules", module))
		}
	}
	return append(verdicts, pass())
}

func moduleName(file string) string { return strings.ReplaceAll(file, "-", "_") }

func (m *machine) wantedConsumers() (modules []string) {
	consumers := []string{"nvme_rdma", "nvmet_rdma", "rpcrdma", "ksmbd", "drbd_transport_rdma", "ib_iser", "ib_isert", "ib_srp", "ib_srpt"}
	for _, line := range m.activeLines("etc/modules", "etc/modules-load.d/*.conf") {
		if module := moduleName(strings.Fields(line)[0]); slices.Contains(consumers, module) {
			modules = append(modules, module)
		}
	}
	mentions := func(file, word string) bool {
		return slices.ContainsFunc(m.activeLines(file), func(line string) bool { return strings.Contains(line, word) })
	}
	if mentions("etc/nvme/discovery.conf", "rdma") {
		modules = append(modules, "nvme_rdma")
	}
	if mentions("etc/nvmet/config.json", `"rdma"`) {
		modules = append(modules, "nvmet_rdma")
	}
	if mentions("etc/fstab", "proto=rdma") {
		modules = append(modules, "rpcrdma")
	}
	return modules
}

// activeLines has the files' lines that are neither blank nor comments.
func (m *machine) activeLines(patterns ...string) (lines []string) {
	for _, path := range m.glob(patterns...) {
		content, _ := m.ReadConfig(path)
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
