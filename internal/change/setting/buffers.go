package setting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

const keyBuffers key[dcb.Buffers] = "buffers"

// buffersSetting is which receive buffer serves each priority, and how large each buffer is.
var buffersSetting = &setting[dcb.Buffers]{
	key: keyBuffers,
	traits: traits{
		name: "the receive buffering", policyKey: "buffers", scope: onPF, dcb: true,
		asked: func(g *policy.Group) bool { return len(g.Buffers.Priority)+len(g.Buffers.Size) > 0 },
	},
	read: func(port *host.Port) (dcb.Buffers, error) {
		return readOptionalDCB(port, "buffers", func(s dcb.State) *dcb.Buffers { return s.Buffers })
	},
	show:   showBuffers,
	same:   func(a, b dcb.Buffers) bool { return a.BufferOf == b.BufferOf && a.Size == b.Size },
	want:   wantBuffers,
	change: changeBuffers,
}

func showBuffers(b dcb.Buffers) string {
	var parts []string
	bufferOf := func(priority dcb.Priority) uint8 { return b.BufferOf[priority] }
	for _, together := range text.GroupBy(allPriorities.Priorities(), bufferOf) {
		buffer := b.BufferOf[together[0]]
		size := b.Size[buffer%dcb.NumBuffers]
		parts = append(parts, fmt.Sprintf("%s in buffer %d of %d B", text.Ranges(together), buffer, size))
	}
	return strings.Join(parts, "; ")
}

func wantBuffers(p *planner, want dcb.Buffers) (dcb.Buffers, error) {
	for priority, buffer := range p.group.Buffers.Priority {
		want.BufferOf[priority] = buffer
	}
	for buffer, size := range p.group.Buffers.Size {
		want.Size[buffer] = size - size%max(p.Rules.Buffers.Cell, 1)
	}
	return want, nil
}

func changeBuffers(p *planner, have, want dcb.Buffers) error {
	if p.group != nil {
		if err := checkBuffers(p, have, want); err != nil {
			return err
		}
	}
	// The driver holds a new map of priorities to the old sizes, so a buffer may have to grow before it is used.
	roomy := have
	shrinks := false
	rules, least := p.Rules.Buffers, leastLossless(p)
	for _, priority := range keyPFC.orZero(p).Priorities() {
		from, to := have.BufferOf[priority]%dcb.NumBuffers, want.BufferOf[priority]%dcb.NumBuffers
		shrinks = shrinks || want.Size[to] < have.Size[from]
		if from != to && rules.LeastLossless != nil && have.Size[to] < least {
			roomy.Size[to] = least + rules.Cell - least%rules.Cell
		}
	}
	for _, next := range slices.Compact([]dcb.Buffers{have, roomy, want})[1:] {
		keyBuffers.step(p, next, Step{
			Resets: p.resets(driver.ChangeLimits),
			Harms:  harmIf(shrinks, "shrinks a lossless buffer"),
			NoUndo: rules.Forgets,
			write:  dcbWrite(p.Port, host.DCB.SetBuffers, next),
		})
	}
	return nil
}

// leastLossless returns the fewest bytes with which a buffer can serve a lossless priority.
func leastLossless(p *planner) uint32 {
	if rule := p.Rules.Buffers.LeastLossless; rule != nil {
		return rule(uint16(keyCable.orZero(p)), p.SpeedMbit()/1000, keyMTU.orZero(p).Port, p.MaxMTU)
	}
	return 1
}

func totalSize(b dcb.Buffers) (total uint64) {
	for _, size := range b.Size {
		total += uint64(size)
	}
	return total
}

func checkBuffers(p *planner, have, want dcb.Buffers) error {
	needed, memory := totalSize(want), uint64(want.Total)
	// Some drivers report the memory that they have, and others only what is in use.
	if memory > totalSize(have) && needed > memory {
		return refuse("the buffers would take %d B, but %s has %d", needed, p.Name, memory).
			fix("take %d B off buffers.size", needed-memory)
	}
	least := leastLossless(p)
	for _, priority := range keyPFC.orZero(p).Priorities() {
		if buffer := want.BufferOf[priority] % dcb.NumBuffers; want.Size[buffer] < least {
			return refuse("buffer %d serves lossless priority %d, so it needs at least %d B", buffer, priority, least).
				fix(`set buffers.size.%d = "%dKiB"`, buffer, least/1024+1)
		}
	}
	return nil
}
