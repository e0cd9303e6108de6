package fabric

import (
	"fmt"
	"time"
)

// DefaultRTT is the round trip that Huawei's guide expects in a RoCE fabric.
const DefaultRTT = 20 * time.Microsecond

// Favor is what ECN thresholds are tuned for.
type Favor string

// The choices.
const (
	Latency    Favor = "latency"
	Throughput Favor = "throughput"
)

// Advice is a set of ECN thresholds, and how it came about.
type Advice struct {
	Thresholds // with the probability that the hardware really uses
	Speed      Speed
	RTT        time.Duration
	BDP        Bytes // the bandwidth-delay product
	Configured uint8 // the probability that Huawei's guide has one type in
	Tabled     bool  // a row of that guide, for the CE6865
}

// AdviseECN puts the upper threshold at twice the bandwidth-delay product for
// latency and at three times for throughput. Huawei's table rounds that up at 25G.
func AdviseECN(speed Speed, rtt time.Duration, favor Favor) Advice {
	const lower = 7 * KB
	bdp := Bytes(int64(speed) * rtt.Nanoseconds() / 8000)
	advice := Advice{Thresholds: Thresholds{Max: 2 * bdp}, Speed: speed, RTT: rtt, BDP: bdp, Configured: 30}
	at25G := 150 * KB
	if favor == Throughput {
		advice.Max, advice.Configured, at25G = 3*bdp, 10, 200*KB
	}
	advice.Tabled = rtt == DefaultRTT && (speed == 25*Gbit || speed == 100*Gbit)
	if advice.Tabled && speed == 25*Gbit {
		advice.Max = at25G
	}
	advice.Min = min(lower, advice.Max/2)
	advice.Probability = SteppedProbability(advice.Configured)
	return advice
}

// Table gives the advice as rows.
func (a Advice) Table() [][]string {
	inBytes := func(b Bytes) string { return fmt.Sprintf("%d bytes", int64(b)) }
	return [][]string{
		{"bandwidth-delay product", a.BDP.String(), fmt.Sprintf("%s x %s", a.Speed, a.RTT)},
		{"lower threshold", a.Min.String(), inBytes(a.Min)},
		{"upper threshold", a.Max.String(), inBytes(a.Max)},
		{"marking probability", fmt.Sprintf("%d%%", a.Probability), "at the upper threshold"},
	}
}

// Notes are what Huawei's guide adds to the figures.
func (a Advice) Notes() (notes []string) {
	if a.Tabled {
		notes = append(notes, "This is Huawei's recommendation for the CE6865, CE8850 and CE8861.")
	}
	if a.Configured != a.Probability {
		notes = append(notes, fmt.Sprintf("Huawei's guide configures %d%%, which a CloudEngine rounds down to %d%%.", a.Configured, a.Probability))
	}
	return append(notes, "The CE16800 has a row of its own: 7 KB to 18 MB at 100%, for 100G and 20µs.")
}

// SteppedProbability is the percentage that a CloudEngine uses for a configured one.
func SteppedProbability(configured uint8) uint8 {
	switch {
	case configured < 10:
		return configured
	case configured < 25:
		return 10
	}
	return min(configured, 100) / 25 * 25
}
