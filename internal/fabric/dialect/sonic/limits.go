package sonic

import (
	"errors"
	"fmt"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/policy"
)

// A limit is the range that a YANG model of SONiC gives to a field.
type limit struct {
	what        string
	least, most int
}

var (
	mtuLimit         = limit{"an MTU", 68, 9216}
	vlanLimit        = limit{"a VLAN", 2, 4094}
	weightLimit      = limit{"a queue's weight", 1, 100}
	probabilityLimit = limit{"a marking probability", 0, 100}
)

func (l limit) check(value int) error {
	if value < l.least || value > l.most {
		return fmt.Errorf("SONiC takes %s from %d to %d, and not %d", l.what, l.least, l.most, value)
	}
	return nil
}

// checkLimits refuses what SONiC's models reject. A database with such a value fails the next "config reload".
func checkLimits(w *fabric.Wanted, steps fabric.Step) error {
	if steps.Has(fabric.StepPause) && w.Pause == policy.PauseOn {
		return errors.New(`SONiC has no link-level flow control, which pause = "on" needs`)
	}
	var errs []error
	if steps.Has(fabric.StepMTU) && w.MTU != 0 {
		errs = append(errs, mtuLimit.check(w.MTU))
	}
	if steps.Has(fabric.StepVLAN) && w.VLAN != 0 {
		errs = append(errs, vlanLimit.check(int(w.VLAN)))
	}
	for _, q := range w.Queues {
		if steps.Has(fabric.StepSchedule) && !q.Share.Strict {
			errs = append(errs, weightLimit.check(int(q.Share.Weight)))
		}
		if steps.Has(fabric.StepECN|fabric.StepVXLAN) && q.ECN {
			errs = append(errs, checkThresholds(w.Thresholds))
		}
	}
	return errors.Join(errs...)
}

func checkThresholds(t fabric.Thresholds) error {
	if t.Max < t.Min {
		return fmt.Errorf("SONiC takes no upper ECN threshold below the lower one, as in %s", t)
	}
	return probabilityLimit.check(int(t.Probability))
}
