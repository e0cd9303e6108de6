package top

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host/counter"
	"github.com/roce-host/roce-host/internal/host/hosttest"
)

func TestAbsentIsNotZero(t *testing.T) {
	m := hosttest.New(t)
	nic := m.AddPort("eth0", "mlx5_core", "mlx5_0")
	nic.Statistics = map[string]uint64{"rx_prio3_pause": 5, "tx_prio3_pause": 5, "rx_discards_phy": 5}
	meter, err := Start(m.Scan(), nil)
	if err != nil {
		t.Fatal(err)
	}
	nic.Statistics = map[string]uint64{"rx_prio3_pause": 9, "tx_prio3_pause": 5, "rx_discards_phy": 0}
	m.AddPort("eth1", "mlx5_core", "mlx5_1").Statistics = nic.Statistics
	frame, err := meter.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := frame.Ports[0].Rates
	if idle, counted := got[counter.TxPFCFrames]; len(got) != 2 || !counted || idle != 0 || frame.Ports[0].Priorities[3][counter.RxPFCFrames] <= 0 {
		t.Errorf("got %+v", frame.Ports[0])
	}
	if len(frame.Ports[1].Rates) != 0 {
		t.Errorf("a new port has the rates %v", frame.Ports[1].Rates)
	}
}

func TestShort(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 0.001: "0.10", 7: "7.00", 99.96: "100", 999.6: "1.00k", 12.34e9: "12.3G", 398e9: "398G"} {
		if got := short(x, 3); got != want {
			t.Errorf("%g gives %q, want %q", x, got, want)
		}
	}
}

func TestTableFitsAndKeepsItsColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rates := func() Rates {
		r := Rates{}
		for _, d := range counter.Definitions() {
			r[d.Name] = math.Pow(10, random.Float64()*14-2)
		}
		r[counter.RxPFCMicros], r[counter.TxPFCMicros] = random.Float64()*1e6, 1e6
		return r
	}
	for height := 5; height < 60; height++ {
		var frame Frame
		for i := range 16 {
			frame.Ports = append(frame.Ports, PortRates{Name: fmt.Sprintf("enp175s0f0np0%02d", i), Rates: rates(), Priorities: map[dcb.Priority]Rates{3: rates()}})
		}
		lines := frame.Table(height)
		if hidden := strings.Contains(lines[len(lines)-1], "hidden"); len(lines) > height || hidden != (height < 35) {
			t.Fatalf("height %d:\n%s", height, strings.Join(lines, "\n"))
		}
		for _, line := range lines[2 : len(lines)-1] {
			if len(line) > 80 || len(strings.Fields(line[nameWidth:])) != 1+len(columns()) {
				t.Fatalf("does not fit: %q", line)
			}
		}
	}
}
