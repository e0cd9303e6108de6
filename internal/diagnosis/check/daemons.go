package check

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// running lists the processes that have one of the names.
func (m *machine) running(names ...string) ([]host.Process, error) {
	all, err := m.processes()
	// Under hidepid, a user sees no process of root's, so not even the first.
	if err == nil && !slices.ContainsFunc(all, func(p host.Process) bool { return p.PID == 1 }) {
		err = fs.ErrPermission
	}
	return slices.DeleteFunc(slices.Clone(all), func(p host.Process) bool { return !slices.Contains(names, p.Name) }), err
}

// memlock reads the limit of the daemons that start jobs, since jobs inherit it.
func memlock(m *machine) []verdict {
	if !m.usesRDMA() {
		return nil
	}
	daemons, err := m.running("slurmd", "pbs_mom", "sge_execd", "containerd", "dockerd", "crio")
	if err != nil {
		return []verdict{unread("the list of processes", err)}
	}
	verdicts := []verdict{pass()}
	for _, daemon := range daemons {
		verdicts = append(verdicts, lockLimitOf(m, daemon))
	}
	return verdicts
}

func lockLimitOf(m *machine, daemon host.Process) verdict {
	const hopeless, ample = 64 << 20, 4 << 30
	pid := strconv.Itoa(daemon.PID)
	limits, err := m.Kernel.Files.Read("proc", pid, "limits")
	if errors.Is(err, fs.ErrNotExist) {
		return notApplicable() // it has ended
	} else if err != nil {
		return unread("the limits of "+daemon.Name, err)
	}
	_, row, _ := strings.Cut(limits, "Max locked memory")
	var soft, hard string
	if _, err := fmt.Sscan(row, &soft, &hard); err != nil {
		return unread("the limits of "+daemon.Name, err)
	}
	if limitBytes(soft) >= ample {
		return pass()
	}
	// A container may be given its own limit, but nothing lifts a batch job above its daemon's hard one.
	judge := warn
	if isBatch := !slices.Contains([]string{"containerd", "dockerd", "crio"}, daemon.Name); isBatch && limitBytes(hard) <= hopeless {
		judge = fail
	}
	unit := filepath.Base(m.read("proc", pid, "cgroup"))
	if !strings.HasSuffix(unit, ".service") {
		unit = daemon.Name + ".service"
	}
	return judge("%s (pid %s) may lock only %d KiB, and its jobs inherit that", daemon.Name, pid, limitBytes(soft)>>10).values("unlimited", soft).
		fix("%s && prlimit --pid %s --memlock=unlimited", addDropIn(unit, "memlock", "Service", "LimitMEMLOCK=infinity"), pid)
}

func limitBytes(limit string) uint64 {
	if n, err := strconv.ParseUint(limit, 10, 64); err == nil {
		return n
	}
	return math.MaxUint64 // "unlimited"
}

// dcbRival is only a suspicion: lldpad may be told to leave these ports alone.
func dcbRival(m *machine) []verdict {
	ownsDCB := func(p *port) bool {
		return p.group != nil && p.group.DCBX == policy.Host && !p.group.VerifyOnly && p.group.PFC != 0 && !p.IsVF()
	}
	if !slices.ContainsFunc(m.ports, ownsDCB) {
		return nil
	}
	rivals, err := m.running("lldpad")
	switch {
	case err != nil:
		return []verdict{unread("the list of processes", err)}
	case len(rivals) > 0:
		return []verdict{warn("lldpad (pid %d) is running, and rewrites the DCB settings of the ports that it manages", rivals[0].PID).
			fix("systemctl disable --now lldpad.socket lldpad.service  # lldpd does discovery without DCB")}
	}
	return []verdict{pass()}
}
