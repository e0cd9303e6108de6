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

// Processes lists those that can be seen.
func (h *Host) Processes() (processes []Process, err error) {
	proc, err := os.Open(h.Path("proc"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = proc.Close() }()
	entries, err := proc.Readdirnames(0)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry); err == nil {
			if name, err := h.Kernel.Files.Read("proc", entry, "comm"); err == nil {
				processes = append(processes, Process{pid, name})
			}
		}
	}
	return processes, err
}
