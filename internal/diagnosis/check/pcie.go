package check

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// pciChain lists the sysfs folders of a PCI function and of the bridges above it, the function first.
func (m *machine) pciChain(link string) (chain []string) {
	dir, err := filepath.EvalSymlinks(m.Path(link))
	if err != nil {
		return nil
	}
	// A function's name is like 0000:3b:00.0, and a root bus's like pci0000:3a.
	for dir = strings.TrimPrefix(dir, m.Kernel.Files.Root); strings.Count(filepath.Base(dir), ":") == 2; dir = filepath.Dir(dir) {
		chain = append(chain, dir)
	}
	return chain
}

// A lanes is the state of a PCIe link.
type lanes struct {
	width     int
	transfers float64 // GT/s
}

func (l lanes) String() string { return fmt.Sprintf("x%d at %g GT/s", l.width, l.transfers) }

func (l lanes) mbit() float64 {
	coding := 128.0 / 130
	if l.transfers < 8 {
		coding = 8.0 / 10
	}
	return float64(l.width) * l.transfers * coding * 1000
}

// readLanes takes "current" or "max". VFs and emulated devices have no such state.
func (m *machine) readLanes(dir, which string) (l lanes, known bool) {
	l.width, _ = m.readNumber(dir, which+"_link_width")
	speed, _, _ := strings.Cut(m.read(dir, which+"_link_speed"), " ")
	l.transfers, _ = strconv.ParseFloat(speed, 64)
	return l, l.mbit() > 0
}

// pcieLink warns of lost lanes, and of any slower link that holds the port below its speed.
func pcieLink(p *port) verdict {
	m, device := p.machine, p.Sysfs("device")
	if !m.has(device, "current_link_width") {
		return notApplicable()
	}
	own, known := m.readLanes(device, "current")
	if !known {
		return notApplicable()
	}
	limits := func(l lanes) bool { return p.speed() == 0 || l.mbit() < float64(p.speed()) }
	const fix = "reseat the card or its riser, or move it to a slot that is as wide and as fast as the card"
	if best, _ := m.readLanes(device, "max"); own.width < best.width || own.transfers < best.transfers && limits(own) {
		return warn("the PCIe link of %s is %s, but the card can do %s", p.Name, own, best).values(best, own).fix(fix)
	}
	for _, bridge := range m.pciChain(device) {
		if now, known := m.readLanes(bridge, "current"); known && now.mbit() < own.mbit() && limits(now) {
			if best, _ := m.readLanes(bridge, "max"); now.mbit() < best.mbit() {
				return warn("the PCIe link of %s, above %s, is %s, but can do %s", filepath.Base(bridge), p.Name, now, best).values(best, now).fix(fix)
			}
		}
	}
	return pass()
}
