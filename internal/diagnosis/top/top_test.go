package top

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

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
	idle, counted := got[counter.TxPFCFrames]
	if len(got) != 2 || !counted || idle != 0 || frame.Ports[0].Priorities[3][counter.RxPFCFrames] <= 0 {
		t.Errorf("got %+v", frame.Ports[0])
	}
	if len(frame.Ports[1].Rates) != 0 {
		t.Errorf("a new port has the rates %v", frame.Ports[1].Rates)
	}
}

func TestShort(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0", 0.001: "0.10", 7: "7.00", 99.96: "100", 999.6: "1.00k", 12.34e9: "12.3G", 398e9: "398G",
	} {
		if got := short(x, 3); got != want {
			t.Errorf("%g gives %q, want %q", x, got, want)
		}
	}
}

func TestTableFitsAndKeepsItsColumns(t *testing.T) {
	const cells = 12 // A row has its label, and 11 rates.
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
			frame.Ports = append(frame.Ports, PortRates{
				Name:  fmt.Sprintf("enp175s0f0np0%02d", i),
				Rates: rates(), Priorities: map[dcb.Priority]Rates{3: rates()},
			})
		}
		lines := frame.Table(height)
		if hidden := strings.Contains(lines[len(lines)-1], "hidden"); len(lines) > height || hidden != (height < 35) {
			t.Fatalf("height %d:\n%s", height, strings.Join(lines, "\n"))
		}
		for _, line := range lines[2 : len(lines)-1] {
			if len(line) > 80 || len(strings.Fields(line[nameWidth:])) != cells {
				t.Fatalf("does not fit: %q", line)
			}
		}
	}
}

func TestTableShowsPrioritiesThatAreLosslessOrInUse(t *testing.T) {
	frame := Frame{Ports: []PortRates{{
		Name:     "eth0",
		Rates:    Rates{counter.RxBytes: 1.25e9, counter.RxPFCFrames: 5, counter.RxPauseFrames: 7},
		lossless: dcb.SetOf(3),
		Priorities: map[dcb.Priority]Rates{
			0: {counter.RxBytes: 1.25e9}, 1: {counter.RxBytes: 0}, 3: {counter.RxPFCMicros: 250000},
		},
	}}}
	const want = `
                            bit/s    pause/s  paused%   ECN     CNP/s retx drop
port            prio     rx    tx    rx   tx   rx  tx    /s   rx   tx   /s   /s
eth0            down  10.0G     -    12    -    -   -     -    -    -    -    -
                   0  10.0G     -     -    -    -   -     -    -    -    -    -
                  *3      -     -     -    -   25   -     -    -    -    -    -
* lossless   - not counted, or just reset`
	if got := "\n" + strings.Join(frame.Table(0), "\n"); got != want {
		t.Errorf("got%s", got)
	}
}

func TestWatchLeavesTheScreenAsItWas(t *testing.T) {
	meter, err := Start(hosttest.New(t).Scan(), nil)
	if err != nil {
		t.Fatal(err)
	}
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := meter.Watch(ctx, screen, "gpu1", time.Hour); err != nil {
		t.Fatal(err)
	}
	const want = enterScreen + home + clearLine + "gpu1, every 1h0m0s; q quits" + clearBelow + leaveScreen
	if got, _ := os.ReadFile(screen.Name()); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestQuitKeys(t *testing.T) {
	for keys, unread := range map[string]int{"aq..": 2, "Q.": 1, "ab\x03.": 1, "\x04...": 3, "abc": 0} {
		keyboard := strings.NewReader(keys)
		awaitQuit(iotest.OneByteReader(keyboard))
		if keyboard.Len() != unread {
			t.Errorf("%q leaves %d keys unread, want %d", keys, keyboard.Len(), unread)
		}
	}
}
