package host

import (
	"os"
	"strconv"
)

// A Process is a running program.
type Process struct {
	PID  int
	Name string // its comm: at most 15 bytes
}

// Processes lists the processes that /proc shows, in its order.
func (h *Host) Processes() (processes []Process, err error) {
	proc, err := os.Open(h.Path("proc"))
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	entries, err := proc.Readdirnames(0)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry)
		if err != nil {
			continue
		}
		// A process that has just ended has no name.
		if name, err := h.Kernel.Files.Read("proc", entry, "comm"); err == nil {
			processes = append(processes, Process{pid, name})
		}
	}
	return processes, err
}
