package setting

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyCongestion key[dcqcn] = "congestion.ecn"

// dcqcn is the priorities on which the NIC answers ECN marks with CNPs, and those on which it slows down for them.
type dcqcn struct {
	Notifies dcb.PrioritySet `json:"notifies"`
	Reacts   dcb.PrioritySet `json:"reacts"`
}

// An ecnKnob is a file of NVIDIA's own driver that holds 1 if a priority is in one of a dcqcn's sets, and otherwise 0.
type ecnKnob struct {
	path     string
	set      *dcb.PrioritySet
	priority dcb.Priority
}

// knobs lists the files of both sets. NP is DCQCN's notification point, and RP its reaction point.
func (d *dcqcn) knobs(port *host.Port) []ecnKnob {
	var notifying, reacting []ecnKnob
	for _, priority := range allPriorities.Priorities() {
		file := fmt.Sprintf("/enable/%d", priority)
		notifying = append(notifying, ecnKnob{port.Sysfs("ecn/roce_np" + file), &d.Notifies, priority})
		reacting = append(reacting, ecnKnob{port.Sysfs("ecn/roce_rp" + file), &d.Reacts, priority})
	}
	return append(notifying, reacting...)
}

func readDCQCN(port *host.Port) (d dcqcn, err error) {
	for _, knob := range d.knobs(port) {
		on, err := readKnob(port, "DCQCN", knob.path)
		if err != nil {
			return d, err
		}
		*knob.set |= dcb.PrioritySet(on&1) << knob.priority
	}
	return d, nil
}

func writeDCQCN(port *host.Port, d dcqcn) error {
	for _, knob := range d.knobs(port) {
		if err := writeKnob(port, knob.path, uint8(*knob.set>>knob.priority&1)); err != nil {
			return err
		}
	}
	return nil
}

// congestionSetting turns DCQCN on or off for RoCE's priority, and leaves the other priorities alone.
var congestionSetting = &setting[dcqcn]{
	key: keyCongestion,
	traits: traits{
		name: "congestion control", policyKey: "congestion.ecn", scope: onPF,
		asked: func(g *policy.Group) bool { return g.ECN != nil }, needed: never,
	},
	read: readDCQCN,
	show: func(d dcqcn) string {
		if d.Notifies == d.Reacts {
			return "on for " + d.Reacts.String()
		}
		return fmt.Sprintf("notifying for %s, reacting for %s", d.Notifies, d.Reacts)
	},
	want: func(p *planner, have dcqcn) (dcqcn, error) {
		roce := dcb.SetOf(p.group.RoCE.Priority)
		if *p.group.ECN {
			return dcqcn{have.Notifies | roce, have.Reacts | roce}, nil
		}
		return dcqcn{have.Notifies &^ roce, have.Reacts &^ roce}, nil
	},
	change: func(p *planner, _, want dcqcn) error {
		keyCongestion.step(p, want, Step{write: func() error { return writeDCQCN(p.Port, want) }})
		return nil
	},
	adopt: func(_ *planner, have dcqcn, g *policy.Group) {
		if (have.Notifies & have.Reacts).Has(g.RoCE.Priority) {
			g.ECN = new(true)
		}
	},
}
