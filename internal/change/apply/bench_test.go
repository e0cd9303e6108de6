package apply_test

import (
	"fmt"
	"testing"

	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/policy"
)

// BenchmarkDeciding is a cold apply on 8 ports without the kernel's share, for profiling.
func BenchmarkDeciding(b *testing.B) {
	p, err := policy.Parse("policy.toml", []byte("[ports.gpu]\nmatch.name = 'ens*'\nmtu = 9000"))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		m, store := hosttest.New(b), &state.Store{Dir: b.TempDir()}
		for n := range 8 {
			m.AddPort(fmt.Sprint("ens", n), "acme", fmt.Sprint("rdma", n))
		}
		b.StartTimer()
		if o, err := apply.Apply(b.Context(), store, m.Kernel(), p, apply.Options{}); err != nil || !o.Changed {
			b.Fatal(o, err)
		}
	}
}
