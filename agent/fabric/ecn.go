package fabric

import "time"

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
	Thresholds       // with the probability that the hardware really uses
	BDP        Bytes // the bandwidth-delay product
	Configured uint8 // the probability that Huawei's guide has one type in
	Tabled     bool  // a row of that guide, for the CE6865
}

// AdviseECN puts the upper threshold at twice the bandwidth-delay product for
// latency and at three times for throughput. Huawei's table rounds that up at 25G.
func AdviseECN(speed Speed, rtt time.Duration, favor Favor) Advice {
	const lower = 7 * KB
	bdp := Bytes(int64(speed) * rtt.Nanoseconds() / 8000)
	advice := Advice{Thresholds: Thresholds{Max: 2 * bdp}, BDP: bdp, Configured: 30}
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
