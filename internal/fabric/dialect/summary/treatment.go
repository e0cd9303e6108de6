package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// A Treatment is a policer, a shaper, a rewrite or a filter, with the traffic that it hits.
type Treatment struct {
	Action fabric.Action `json:"action"`

	All     bool  `json:"all,omitempty"`
	DSCPs   []int `json:"dscps,omitempty"`
	PCPs    []int `json:"pcps,omitempty"`
	Classes []int `json:"priorities,omitempty"`
	Queues  []int `json:"queues,omitempty"`
	Maybe   bool  `json:"maybe,omitempty"`

	Rate    int  `json:"rate_mbit,omitempty"`
	Percent int  `json:"percent,omitempty"`
	NewDSCP *int `json:"new_dscp,omitempty"`
}

func ofTreatment(t fabric.Treatment) Treatment {
	s := Treatment{
		Action: t.Action, All: t.On.All, Maybe: t.On.Maybe, Rate: int(t.Rate), Percent: int(t.Percent),
		DSCPs: ints(t.On.DSCPs), PCPs: ints(t.On.PCPs.Priorities()), Classes: ints(t.On.Classes),
		Queues: ints(t.On.Queues),
	}
	if t.DSCP.Known() {
		s.NewDSCP = new(int(t.DSCP.Value))
	}
	return s
}

func ints[T ~uint8](values []T) []int {
	return text.Map(values, func(value T) int { return int(value) })
}

func (r *reader) treatment(s Treatment) fabric.Treatment {
	if !slices.Contains(fabric.Actions(), s.Action) {
		r.fail("a treatment's action must be police, shape, rewrite or drop")
	}
	t := fabric.Treatment{
		Action: s.Action,
		On: fabric.Traffic{
			All:     s.All,
			DSCPs:   allWithin[dcb.DSCP](r, "dscps", s.DSCPs, dcb.NumDSCPs-1),
			PCPs:    r.set("pcps", s.PCPs).Value,
			Classes: allWithin[fabric.Class](r, "priorities", s.Classes, lastClass),
			Queues:  allWithin[fabric.Queue](r, "queues", s.Queues, fabric.NumQueues-1),
			Maybe:   s.Maybe,
		},
		Line:    r.line,
		Rate:    fabric.Speed(r.within("rate_mbit", s.Rate, maxSpeedMbit)),
		Percent: uint8(r.within("percent", s.Percent, 100)),
	}
	if s.NewDSCP != nil {
		t.DSCP = fabric.State(dcb.DSCP(r.within("new_dscp", *s.NewDSCP, dcb.NumDSCPs-1)), r.line)
	}
	return t
}

// allWithin converts a list of numbers from 0 to most.
func allWithin[T ~uint8](r *reader, field string, numbers []int, most int) []T {
	return text.Map(numbers, func(n int) T { return T(r.within(field, n, most)) })
}

// describe says what the treatment hits, and what it makes of that.
func (s Treatment) describe() string {
	var hits []string
	if s.All {
		hits = append(hits, "all traffic")
	}
	for _, list := range []struct {
		name    string
		numbers []int
	}{{"DSCP", s.DSCPs}, {"PCP", s.PCPs}, {"priority", s.Classes}, {"queue", s.Queues}} {
		if len(list.numbers) > 0 {
			hits = append(hits, list.name+" "+text.Ranges(slices.Sorted(slices.Values(list.numbers))))
		}
	}
	description := strings.Join(hits, " and ")
	if s.Maybe {
		description = "some of " + description
	}
	switch {
	case s.Rate != 0:
		return fmt.Sprintf("%s, to %s", description, fabric.Speed(s.Rate))
	case s.Percent != 0:
		return fmt.Sprintf("%s, to %d%%", description, s.Percent)
	case s.NewDSCP != nil:
		return fmt.Sprintf("%s, to DSCP %d", description, *s.NewDSCP)
	}
	return description
}
