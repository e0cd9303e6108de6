package host

import (
	"github.com/roce-host/roce-host/rdma"
)

// A cached value is read once, until it is forgotten.
type cached[T any] struct {
	value T
	err   error
	known bool
}

func (c *cached[T]) get(read func() (T, error)) (T, error) {
	if !c.known {
		c.value, c.err = read()
		c.known = true
	}
	return c.value, c.err
}

func (c *cached[T]) forget() { c.known = false }

// A Device is one port of an RDMA device. The members of a bond may share one.
type Device struct {
	rdma.Port

	kernel     *Kernel
	defaults   cached[rdma.Defaults]
	override   cached[Override]
	attributes cached[rdma.Attributes]
}

// Defaults reads what rdma_cm gives new connections.
func (d *Device) Defaults() (rdma.Defaults, error) {
	return d.defaults.get(func() (rdma.Defaults, error) { return d.kernel.Files.Defaults(d.Port) })
}

// SetToS sets rdma_cm's default.
func (d *Device) SetToS(tos rdma.ToS) error {
	d.defaults.forget()
	return d.kernel.Files.SetDefaultToS(d.Port, tos)
}

// SetVersion sets rdma_cm's default.
func (d *Device) SetVersion(version rdma.Version) error {
	d.defaults.forget()
	return d.kernel.Files.SetDefaultVersion(d.Port, version)
}

// An Override is the ToS that NVIDIA's own driver forces on every queue pair, whatever programs ask for.
type Override struct {
	Set bool     `json:"set"`
	ToS rdma.ToS `json:"tos"`
}

// Override reads it. With any other driver the error is fs.ErrNotExist.
func (d *Device) Override() (Override, error) {
	return d.override.get(func() (o Override, err error) {
		o.ToS, o.Set, err = d.kernel.Files.TrafficClass(d.Port)
		return o, err
	})
}

// SetOverride sets or clears it.
func (d *Device) SetOverride(o Override) error {
	d.override.forget()
	if !o.Set {
		return d.kernel.Files.ClearTrafficClass(d.Port)
	}
	return d.kernel.Files.SetTrafficClass(d.Port, o.ToS)
}

// Attributes reads the active MTU and the GID table.
func (d *Device) Attributes() (rdma.Attributes, error) {
	return d.attributes.get(func() (rdma.Attributes, error) { return d.kernel.RDMA.Query(d.Port) })
}
