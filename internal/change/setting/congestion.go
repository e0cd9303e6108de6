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

// eachKnob visits the files of NVIDIA's own driver.
func (d *dcqcn) eachKnob(port *host.Port, visit func(set *dcb.PrioritySet, priority dcb.Priority, path string) error) error {
	for i, set := range []*dcb.PrioritySet{&d.Notifies, &d.Reacts} {
		for _, priority := range allPriorities.Priorities() {
			path := port.Sysfs(fmt.Sprintf("ecn/%s/enable/%d", []string{"roce_np", "roce_rp"}[i], priority))
			if err := visit(set, priority, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func congestionSetting() definition {
	return &setting[dcqcn]{
		key: keyCongestion,
		traits: traits{
			name: "congestion control", policy: "congestion.ecn", scope: onPF,
			asked: func(g *policy.Group) bool { return g.ECN != nil }, needed: never,
		},
		read: func(port *host.Port) (d dcqcn, err error) {
			err = d.eachKnob(port, func(set *dcb.PrioritySet, priority dcb.Priority, path string) error {
				on, err := readKnob(port, "DCQCN", path)
				*set |= dcb.PrioritySet(on&1) << priority
				return err
			})
			return d, err
		},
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
			keyCongestion.step(p, want, Step{write: func() error {
				return want.eachKnob(p.Port, func(set *dcb.PrioritySet, priority dcb.Priority, path string) error {
					return writeKnob(p.Port, path, uint8(*set>>priority&1))
				})
			}})
			return nil
		},
		adopt: func(_ *planner, have dcqcn, g *policy.Group) {
			if (have.Notifies & have.Reacts).Has(g.RoCE.Priority) {
				g.ECN = new(true)
			}
		},
	}
}
