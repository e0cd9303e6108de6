package host

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const netClass = "sys/class/net"

// Path is where a file of the system is, under the root that tests may set.
func (h *Host) Path(path ...string) string {
	return filepath.Join("/", h.Kernel.Files.Root, filepath.Join(path...))
}

func (h *Host) exists(path ...string) bool { return unix.Access(h.Path(path...), unix.F_OK) == nil }

// WriteFile writes to a file of the kernel's, which must exist.
func (h *Host) WriteFile(value string, path ...string) error {
	file, err := os.OpenFile(h.Path(path...), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = file.WriteString(value + "\n")
	return err
}

// Sysfs is the path of one of the port's files, relative to the root.
func (p *Port) Sysfs(name string) string { return filepath.Join(netClass, p.Name, name) }
