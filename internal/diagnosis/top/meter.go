// Package top turns the ports' counters into rates, and shows them as a live table.
package top

import (
	"context"
	"math"
	"time"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/diagnosis/inspect"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/counter"
)

// Rates holds the growth of counters in a second. A counter whose growth is not known is left out.
type Rates map[counter.Name]float64

// PortRates holds the rates of one port, as a whole and by priority.
type PortRates struct {
	Name       string                 `json:"name"`
	Driver     string                 `json:"driver"`
	RDMADevice string                 `json:"rdma_device,omitempty"`
	Up         bool                   `json:"up"`
	Rates      Rates                  `json:"per_second"`
	Priorities map[dcb.Priority]Rates `json:"priorities"`
	Error      string                 `json:"error,omitempty"` // It says why counters are missing.

	lossless dcb.PrioritySet // These priorities have PFC on.
}

// A Frame holds the rates of all ports since the frame before it.
type Frame struct {
	Seconds float64     `json:"interval_seconds"`
	Ports   []PortRates `json:"ports"`
}

// A Meter gives one frame after another. Ports may come and go between them.
type Meter struct {
	kernel *host.Kernel
	globs  []string
	last   map[int]counter.Reading // It holds each port's last reading, by the index of its netdev.
	lastAt time.Time
}

// Start takes the first reading of the ports that the globs name, as for show.
func Start(h *host.Host, globs []string) (*Meter, error) {
	if _, err := inspect.Choose(h, globs); err != nil {
		return nil, err
	}
	m := &Meter{kernel: h.Kernel, globs: globs}
	m.read(h)
	return m, nil
}

// Next reads the ports again, and returns their rates since the last reading.
func (m *Meter) Next(ctx context.Context) (Frame, error) {
	h, err := host.Scan(ctx, m.kernel)
	if err != nil {
		return Frame{}, err
	}
	return m.read(h), nil
}

func (m *Meter) read(h *host.Host) Frame {
	now := time.Now()
	frame := Frame{Seconds: round(now.Sub(m.lastAt).Seconds()), Ports: []PortRates{}}
	readings := map[int]counter.Reading{}
	for _, p := range inspect.Named(h, m.globs) {
		readings[p.Index] = counter.Read(p)
		frame.Ports = append(frame.Ports, ratesOf(p, readings[p.Index], m.last[p.Index]))
	}
	m.last, m.lastAt = readings, now
	return frame
}

const microsInSecond = 1e6

func ratesOf(p *host.Port, now, before counter.Reading) PortRates {
	port := PortRates{
		Name: p.Name, Driver: p.Driver.Name, Up: p.HasCarrier,
		Rates: Rates{}, Priorities: map[dcb.Priority]Rates{},
	}
	if p.RDMA != nil {
		port.RDMADevice = p.RDMA.Device
	}
	if now.Err != nil {
		port.Error = now.Err.Error()
	}
	if state, err := p.DCB(); err == nil && state.PFC != nil {
		port.lossless = state.PFC.Enabled
	}
	growth := now.Since(before)
	for key, grown := range growth.Values {
		rate := round(growth.PerSecond(grown))
		if key.Name == counter.RxPFCMicros || key.Name == counter.TxPFCMicros {
			// Priorities are paused side by side, so the port has the longest pause and not the sum.
			rate = min(rate, microsInSecond)
			port.Rates[key.Name] = max(port.Rates[key.Name], rate)
		} else {
			whole, _ := growth.Port(key.Name)
			port.Rates[key.Name] = round(growth.PerSecond(whole))
		}
		if key.Priority != counter.WholePort {
			if port.Priorities[key.Priority] == nil {
				port.Priorities[key.Priority] = Rates{}
			}
			port.Priorities[key.Priority][key.Name] = rate
		}
	}
	return port
}

// round keeps three decimals.
func round(x float64) float64 { return math.Round(x*1000) / 1000 }
