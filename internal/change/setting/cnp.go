package setting

import (
	"cmp"
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyCNP key[cnpMarking] = "cnp"

// cnpMarking is what the NIC puts on the congestion notifications that it sends.
type cnpMarking struct {
	Priority dcb.Priority `json:"priority"`
	DSCP     dcb.DSCP     `json:"dscp"`
}

// cnpSetting is the marking of CNPs, on the drivers that have files for it.
var cnpSetting = &setting[cnpMarking]{
	key: keyCNP,
	traits: traits{
		name: "the marking of CNPs", policyKey: "cnp", scope: onPF,
		asked: func(g *policy.Group) bool { return g.CNP != nil }, needed: never,
	},
	read: func(port *host.Port) (cnpMarking, error) {
		marking, _, err := readCNP(port)
		return marking, err
	},
	show: func(m cnpMarking) string { return fmt.Sprintf("DSCP %d, priority %d", m.DSCP, m.Priority) },
	want: func(p *planner, _ cnpMarking) (cnpMarking, error) { return cnpMarking(*p.group.CNP), nil },
	change: func(p *planner, have, want cnpMarking) error {
		keyCNP.step(p, want, Step{
			Harms: harmIf(have.DSCP != want.DSCP, "moves the DSCP of CNPs"),
			write: func() error { return writeCNP(p.Port, want) },
		})
		return nil
	},
}

// readCNP returns the marking from the first pair of files that exists, and that pair.
func readCNP(port *host.Port) (cnpMarking, driver.CNPKnobs, error) {
	const what = "the marking of CNPs"
	if list := port.Rules.CNPKnobs; list != nil {
		for _, knobs := range list(port.Name, port.Driver.Bus) {
			dscp, dscpErr := readKnob(port, what, knobs.DSCP)
			priority, priorityErr := readKnob(port, what, knobs.Priority)
			if err := cmp.Or(dscpErr, priorityErr); !isAbsent(err) {
				return cnpMarking{DSCP: dcb.DSCP(dscp), Priority: dcb.Priority(priority)}, knobs, err
			}
		}
	}
	return cnpMarking{}, driver.CNPKnobs{}, unsupported("%s has no knob for %s", port.Driver.Name, what)
}

func writeCNP(port *host.Port, marking cnpMarking) error {
	_, knobs, err := readCNP(port)
	if err != nil {
		return err
	}
	if err := writeKnob(port, knobs.DSCP, uint8(marking.DSCP)); err != nil {
		return err
	}
	return writeKnob(port, knobs.Priority, uint8(marking.Priority))
}
