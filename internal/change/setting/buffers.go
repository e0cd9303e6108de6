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

func buffersSetting() definition {
	return &setting[dcb.Buffers]{
		key: keyBuffers,
		traits: traits{
			name: "the receive buffering", policy: "buffers", scope: onPF, dcb: true,
			asked: func(g *policy.Group) bool { return len(g.Buffers.Priority)+len(g.Buffers.Size) > 0 },
		},
		read: func(port *host.Port) (dcb.Buffers, error) {
			return readOptionalDCB(port, "buffers", func(s dcb.State) *dcb.Buffers { return s.Buffers })
		},
		show: func(b dcb.Buffers) string {
			var parts []string
			for _, together := range text.GroupBy(allPriorities.Priorities(), func(p dcb.Priority) uint8 { return b.BufferOf[p] }) {
				buffer := b.BufferOf[together[0]]
				parts = append(parts, fmt.Sprintf("%s in buffer %d of %d B", text.Ranges(together), buffer, b.Size[buffer%dcb.NumBuffers]))
			}
			return strings.Join(parts, "; ")
		},
		same:   func(a, b dcb.Buffers) bool { return a.BufferOf == b.BufferOf && a.Size == b.Size },
		want:   wantBuffers,
		change: changeBuffers,
	}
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
	shrinks, roomy := false, have
	for _, priority := range keyPFC.orZero(p).Priorities() {
		from, to := have.BufferOf[priority]%dcb.NumBuffers, want.BufferOf[priority]%dcb.NumBuffers
		shrinks = shrinks || want.Size[to] < have.Size[from]
		if from != to && p.Rules.Buffers.LeastLossless != nil && have.Size[to] < leastLossless(p) {
			roomy.Size[to] = leastLossless(p) + p.Rules.Buffers.Cell - leastLossless(p)%p.Rules.Buffers.Cell
		}
	}
	for _, to := range slices.Compact([]dcb.Buffers{have, roomy, want})[1:] {
		step := Step{Resets: p.resets(driver.ChangeLimits), Harms: harmIf(shrinks, "shrinks a lossless buffer"), NoUndo: p.Rules.Buffers.Forgets}
		step.write = func() error {
			return p.WriteDCB(func(c host.DCB, name string) error { return c.SetBuffers(name, to) })
		}
		keyBuffers.step(p, to, step)
	}
	return nil
}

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

func checkBuffers(p *planner, have, b dcb.Buffers) error {
	// Some drivers give the memory that they have, and others only what is in use.
	if total := totalSize(b); total > uint64(b.Total) && uint64(b.Total) > totalSize(have) {
		return refuse("the buffers would take %d B, but %s has %d", total, p.Name, b.Total).fix("take %d B off buffers.size", total-uint64(b.Total))
	}
	least := leastLossless(p)
	for _, priority := range keyPFC.orZero(p).Priorities() {
		if buffer := b.BufferOf[priority] % dcb.NumBuffers; b.Size[buffer] < least {
			return refuse("buffer %d serves lossless priority %d, so it needs at least %d B", buffer, priority, least).
				fix(`set buffers.size.%d = "%dKiB"`, buffer, least/1024+1)
		}
	}
	return nil
}
