package check

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/diagnosis/env"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// A machine is the host under check, with what several checks need, each read once.
type machine struct {
	*host.Host
	policy *policy.Policy // may be nil
	ports  []*port
	unseen error // why the ports in use are not known

	processes    func() ([]host.Process, error)
	libraries    func() []*env.Config
	gpus         func() []gpu
	enabledUnits func() []string
	profiles     func() ([]profile, error)
	gateways     func() (map[int][]host.Route, error)
	unreachable  func() ([]netip.Addr, error)
}

// A port is one under check.
type port struct {
	*host.Port
	machine *machine
	group   *policy.Group // nil without a policy
	ip      *host.Link    // holds RoCE's addresses; nil if the policy's VLAN is missing

	speedMbit *int // once read
}

func newMachine(h *host.Host, p *policy.Policy, members []plan.Member) *machine {
	m := &machine{Host: h, policy: p}
	m.processes = sync.OnceValues(h.Processes)
	m.libraries = sync.OnceValue(func() []*env.Config { return env.ReadConfigs(h) })
	m.gpus = sync.OnceValue(m.findGPUs)
	m.enabledUnits = sync.OnceValue(m.readEnabledUnits)
	m.profiles = sync.OnceValues(m.readProfiles)
	m.gateways = sync.OnceValues(m.readGateways)
	m.unreachable = sync.OnceValues(h.Kernel.Network.Unreachable)
	for _, member := range members {
		m.ports = append(m.ports, &port{Port: member.Port, machine: m, group: member.Group, ip: h.AddressHolder(member.Port.RoCELink(member.Group.RoCE.VLAN))})
	}
	if p == nil {
		m.ports, m.unseen = m.portsInUse()
	}
	return m
}

// read gives a kernel attribute, or "" if there is none.
func (m *machine) read(path ...string) string {
	value, _ := m.Kernel.Files.Read(path...)
	return value
}

func (m *machine) readNumber(path ...string) (int, error) {
	value, err := m.Kernel.Files.Read(path...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(value)
}

func (m *machine) has(path ...string) bool {
	_, err := os.Lstat(m.Path(path...))
	return err == nil
}

// glob lists the files that match any pattern, by their absolute paths on the host.
func (m *machine) glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(m.Path(pattern))
		for _, match := range matches {
			paths = append(paths, strings.TrimPrefix(match, m.Kernel.Files.Root))
		}
	}
	return paths
}

// usesRDMA is false on a host where a fault of the RDMA stack would harm nothing.
func (m *machine) usesRDMA() bool {
	return slices.ContainsFunc(m.ports, func(p *port) bool { return p.RDMA != nil })
}

// writesPorts reports whether there is a policy that this tool has to keep applied.
func (m *machine) writesPorts() bool {
	return slices.ContainsFunc(m.ports, func(p *port) bool { return p.group != nil && !p.group.VerifyOnly })
}

// broken is a failure on a port that the policy names. Any other may not be meant for RDMA.
func (p *port) broken(format string, args ...any) verdict {
	if p.group == nil {
		return say(finding.Warn, format, args...)
	}
	return say(finding.Fail, format, args...)
}

func (p *port) isRoCE() bool { return p.RDMA != nil && p.RDMA.Protocol == rdma.RoCE }

// isLive is false where the link check has already said all there is to say.
func (p *port) isLive() bool { return p.HasCarrier && p.ip != nil && p.ip.Up }

func (p *port) version() rdma.Version {
	if p.group == nil {
		return rdma.V2
	}
	return p.group.RoCE.Version
}

// gid is the one that jobs should use, or nil. gidMissing says why there is none.
func (p *port) gid() *rdma.GID {
	if !p.isRoCE() {
		return nil
	}
	gid, _ := p.RDMA.GIDOn(p.ip, p.version())
	return gid
}

// peers are the ports that ought to be like p, itself included.
func (p *port) peers() []*port {
	return slices.DeleteFunc(slices.Clone(p.machine.ports), func(other *port) bool {
		return other.group != p.group || other.Driver.Name != p.Driver.Name
	})
}

// usual is the value that at least half of the ports have, the first by better if two do.
func usual(ports []*port, value func(*port) (int, bool), better func(a, b int) bool) (best int, found bool) {
	counts, total := map[int]int{}, 0
	for _, p := range ports {
		if v, known := value(p); known {
			counts[v]++
			total++
		}
	}
	for v, n := range counts {
		if 2*n >= total && (!found || better(v, best)) {
			best, found = v, true
		}
	}
	return best, found
}
