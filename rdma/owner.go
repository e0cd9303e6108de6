package rdma

import (
	"strconv"
	"strings"
)

// HiddenPID stands for a thread that has ended, or that the caller's PID
// namespace cannot see. The kernel still lists what it made.
const HiddenPID = -1

// An Owner is a process, or a kernel module.
type Owner struct {
	Name string // the command, or the module; "unknown" if /proc does not tell
	PID  int    // 0 for the kernel, or HiddenPID
}

// An ownerCache looks each thread up once, since a job can own thousands of queue pairs.
type ownerCache struct {
	files    FS
	byThread map[int]Owner
}

func (c *Client) newOwnerCache() ownerCache { return ownerCache{c.files, map[int]Owner{}} }

// resolve turns what the kernel calls a PID, which is the id of the thread that
// made the resource, into that thread's process.
func (cache ownerCache) resolve(o Owner) Owner {
	if o.PID == 0 {
		return o
	}
	process, ok := cache.byThread[o.PID]
	if !ok {
		process = cache.files.processOf(o.PID)
		cache.byThread[o.PID] = process
	}
	return process
}

// processOf finds the process that a thread belongs to.
func (f FS) processOf(thread int) Owner {
	o := Owner{Name: "unknown", PID: thread}
	status, _ := f.Read("proc", strconv.Itoa(thread), "status")
	_, rest, _ := strings.Cut(status, "\nTgid:\t")
	group, _, _ := strings.Cut(rest, "\n")
	if pid, err := strconv.Atoi(group); err == nil {
		o.PID = pid
	}
	if name, err := f.Read("proc", strconv.Itoa(o.PID), "comm"); err == nil {
		o.Name = name
	}
	return o
}
