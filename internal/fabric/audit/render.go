package audit

import (
	"fmt"
	"slices"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/policy"
)

// Render gives the configuration with which the ports pass an audit against one group of the policy.
// The group's name may be empty where all the groups ask the same of a switch.
func Render(p *policy.Policy, group string, ecn fabric.Advice, d *fabric.Dialect, ports []string) ([]string, error) {
	wanted, err := Wanted(p, group, ecn.Speed)
	if err != nil {
		return nil, err
	}
	var lines []string
	for i, w := range wanted {
		w.Thresholds = ecn.Thresholds
		own, err := d.Render(w, ports)
		if err != nil {
			return nil, err
		}
		if i > 0 && !slices.Equal(own, lines) {
			return nil, fmt.Errorf("groups %s and %s need different switch settings; choose one with --group",
				wanted[0].Group.Name, w.Group.Name)
		}
		lines = own
	}
	return lines, nil
}
