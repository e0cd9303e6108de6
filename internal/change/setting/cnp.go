package setting

import (
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

const keyCNP key[cnpMarking] = "cnp"

// cnpMarking is what the NIC puts on the congestion notifications that it sends.
type cnpMarking struct {
	Priority dcb.Priority `json:"priority"`
	DSCP     dcb.DSCP     `json:"dscp"`
}

func cnpSetting() definition {
	return &setting[cnpMarking]{
		key: keyCNP,
		traits: traits{
			name: "the marking of CNPs", policy: "cnp", scope: onPF,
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
				write: func() error {
					_, files, err := readCNP(p.Port)
					if err == nil {
						err = writeKnob(p.Port, files[0], uint8(want.DSCP))
					}
					if err == nil {
						err = writeKnob(p.Port, files[1], uint8(want.Priority))
					}
					return err
				},
			})
			return nil
		},
	}
}

// readCNP also gives the files that it found the marking in.
func readCNP(port *host.Port) (marking cnpMarking, files [2]string, err error) {
	err = unsupported("%s has no knob for the marking of CNPs", port.Driver.Name)
	for _, files = range port.Rules.CNPFiles {
		var values [2]uint8
		for i := range files {
			files[i] = strings.NewReplacer("NETDEV", port.Name, "PCI", port.Driver.Bus).Replace(files[i])
			if values[i], err = readKnob(port, "the marking of CNPs", files[i]); err != nil {
				break
			}
		}
		if !isAbsent(err) {
			return cnpMarking{DSCP: dcb.DSCP(values[0]), Priority: dcb.Priority(values[1])}, files, err
		}
	}
	return marking, files, err
}
