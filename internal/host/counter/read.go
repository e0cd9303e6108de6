package counter

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
)

// WholePort is the priority of a counter that covers them all.
const WholePort = dcb.Priority(dcb.NumPriorities)

// A Key is one counter of a port.
type Key struct {
	Name     Name
	Priority dcb.Priority
}

// Values holds the counters that a port has. A name can be there for the whole
// port, for some priorities, or for both; never add the one to the others.
type Values map[Key]uint64

// Port gives a counter for the whole port: the driver's own, or else the sum of its priorities.
func (v Values) Port(name Name) (sum uint64, present bool) {
	if whole, present := v[Key{name, WholePort}]; present {
		return whole, true
	}
	for priority := range WholePort {
		n, counted := v[Key{name, priority}]
		sum, present = sum+n, present || counted
	}
	return sum, present
}

// A Reading is a port's counters at one moment.
type Reading struct {
	Values
	At time.Time
	// Err says why some that the driver has are absent.
	Err error

	netdev    int
	speedMbit int
}

// Read reads the port's counters afresh. Those of an RDMA device that a bond's
// members share are given for the first member only.
func Read(p *host.Port) Reading {
	r := Reading{Values: Values{}, netdev: p.Index, speedMbit: p.SpeedMbit()}
	from := sources{port: p, hasRDMA: p.SpeaksForDevice()}
	var err error
	if from.statistics, err = p.Host.Kernel.Ethtool.Statistics(p.Name); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		r.Err = fmt.Errorf("read the statistics of %s: %w", p.Name, err)
	}
	r.At = time.Now()

	names, soft := p.Rules.Counters, p.SoftRoCE()
	if soft {
		names = driver.SoftRoCE(names)
	}
	for _, d := range definitions(names) {
		if n, ok := from.sum(d.source.Port); ok {
			r.Values[Key{d.Name, WholePort}] = n
		}
		for priority := range WholePort {
			if n, ok := from.sum(strings.ReplaceAll(d.source.Priority, "#", strconv.Itoa(int(priority)))); ok {
				r.Values[Key{d.Name, priority}] = n
			}
		}
	}
	if n, ok := from.file(p.Sysfs("carrier_down_count")); ok {
		r.Values[Key{LinkDowns, WholePort}] = n
	}
	if r.Err == nil { // or else the bytes would change their source between two readings
		from.completeBytes(r.Values, RxBytes, RxRDMABytes, "counters/port_rcv_data", soft)
		from.completeBytes(r.Values, TxBytes, TxRDMABytes, "counters/port_xmit_data", soft)
	}
	return r
}

type sources struct {
	port       *host.Port
	hasRDMA    bool
	statistics map[string]uint64
}

// sum is absent unless every part is there, since a part that came later would look like growth.
func (s sources) sum(names string) (sum uint64, ok bool) {
	for name := range strings.SplitSeq(names, "+") {
		n, ok := s.statistics[name]
		if strings.Contains(name, "/") && s.hasRDMA {
			n, ok = s.file(s.port.RDMA.PortSysfs(name))
		}
		if !ok {
			return 0, false
		}
		sum += n
	}
	return sum, true
}

func (s sources) file(path string) (uint64, bool) {
	text, _ := s.port.Host.Kernel.Files.Read(path)
	n, err := strconv.ParseUint(text, 10, 64)
	return n, err == nil
}

// completeBytes turns to the kernel's standard counters where the driver has none
// of its own. A netdev's statistics leave out RDMA that the NIC does itself.
func (s sources) completeBytes(v Values, all, rdma Name, standard string, soft bool) {
	allKey, rdmaKey := Key{all, WholePort}, Key{rdma, WholePort}
	if _, present := v[rdmaKey]; !present {
		const bytesPerWord = 4
		if words, ok := s.sum(standard); ok {
			v[rdmaKey] = words * bytesPerWord
		}
	}
	if _, present := v[allKey]; present {
		return
	}
	offloaded, counted := v[rdmaKey]
	netdev, ok := s.file(s.port.Sysfs("statistics/" + string(all)))
	switch {
	case s.port.IPoIB && counted:
		v[allKey] = offloaded
	case ok && (soft || s.port.RDMA == nil):
		v[allKey] = netdev
	case ok && counted:
		v[allKey] = netdev + offloaded
	}
}
