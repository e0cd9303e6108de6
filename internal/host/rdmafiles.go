package host

import (
	"path/filepath"
	"strconv"
)

// Sysfs is the path of one of the device's files, relative to the root.
func (d *Device) Sysfs(name string) string {
	return filepath.Join("sys/class/infiniband", d.Device, name)
}

// PortSysfs is the same for one of its port's.
func (d *Device) PortSysfs(name string) string {
	return d.Sysfs(filepath.Join("ports", strconv.Itoa(int(d.Number)), name))
}

// SoftRoCE reports whether the port's RDMA is done by the kernel's rxe, and so passes through the netdev.
func (p *Port) SoftRoCE() bool { return p.RDMA != nil && p.Host.exists(p.RDMA.Sysfs("parent")) }

// SpeaksForDevice picks one of the members of a bond that share an RDMA device, so that it counts once.
func (p *Port) SpeaksForDevice() bool {
	for _, link := range p.Members() {
		if member := p.Host.Port(link); member != nil && member.RDMA == p.RDMA {
			return p.RDMA != nil && member == p
		}
	}
	return p.RDMA != nil
}
