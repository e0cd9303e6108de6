package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/rdma"
)

// Users names whoever a disruption of the port would hurt, as of now: the
// owners of queue pairs on it or on its VFs, and VFs that are lent out. What
// cannot be read is named too, so the port is idle only if the list is empty.
func (p *Port) Users() []string {
	devices, users := p.virtualFunctions()
	if p.RDMA == nil && p.Host.Unlisted != nil {
		users = append(users, fmt.Sprintf("perhaps a job (%v)", p.Host.Unlisted))
	}
	// A bond's member can have a device of its own beside the bond's.
	devices = append(devices, p.RDMA, p.Host.byNetdev[p.Index])
	for _, device := range p.Host.Devices {
		if slices.Contains(devices, device) {
			users = append(users, p.Host.usersOf(device)...)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// virtualFunctions gives the RDMA devices of the port's VFs that are here, and names the VFs that are lent out.
func (p *Port) virtualFunctions() (devices []*Device, lent []string) {
	if p.IsVF() {
		return nil, nil // A VF has none of its own.
	}
	dir := p.Host.Path(p.Sysfs("device"))
	var entries []os.DirEntry
	// VFs are numbered from 0, so a port that lacks that one needs no listing.
	err := unix.Access(filepath.Join(dir, "virtfn0"), unix.F_OK)
	if err == nil {
		entries, err = os.ReadDir(dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		lent = append(lent, fmt.Sprintf("perhaps its VFs (%v)", err))
	}
	for _, entry := range entries {
		if number, isVF := strings.CutPrefix(entry.Name(), "virtfn"); isVF {
			own, borrower := p.Host.virtualFunction(filepath.Join(dir, entry.Name()))
			devices = append(devices, own...)
			if borrower != "" {
				lent = append(lent, fmt.Sprintf("VF %s, lent to %s", number, borrower))
			}
		}
	}
	return devices, lent
}

// usersOf names the users of one RDMA port.
func (h *Host) usersOf(device *Device) (names []string) {
	users, err := h.Kernel.RDMA.Users(device.Port)
	if err != nil {
		return []string{fmt.Sprintf("perhaps a job (%v)", err)}
	}
	for _, user := range users {
		switch user.PID {
		case 0:
			names = append(names, "the kernel's "+user.Name)
		case rdma.HiddenPID:
			names = append(names, "a process outside this container")
		default:
			names = append(names, fmt.Sprintf("%s (pid %d)", user.Name, user.PID))
		}
	}
	return names
}

// virtualFunction gives the RDMA devices of a VF that is here, or says who has it.
func (h *Host) virtualFunction(dir string) (devices []*Device, borrower string) {
	bound, _ := os.Readlink(filepath.Join(dir, "driver"))
	if strings.Contains(filepath.Base(bound), "vfio") {
		return nil, "a VM"
	}
	// Sysfs shows only this namespace's netdevs, but keeps the folder for the others.
	netdevs, err := os.ReadDir(filepath.Join(dir, "net"))
	if err == nil && len(netdevs) == 0 {
		return nil, "a pod"
	}
	for _, device := range h.Devices {
		if slices.ContainsFunc(netdevs, func(e fs.DirEntry) bool { return e.Name() == device.Netdev }) {
			devices = append(devices, device)
		}
	}
	return devices, ""
}
