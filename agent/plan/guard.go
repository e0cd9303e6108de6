package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/setting"
)

// A Guard holds back the steps that could hurt a running job or cut a bond off.
type Guard struct {
	Disrupt bool // hold nothing
	Booting bool // a bond may lose its last member
	// Defers says of a port that its disruptive steps wait for the next boot, busy or not.
	Defers func(*host.Port) bool
	// Spares says of a step that it may go ahead on a busy port.
	Spares func(*setting.Step) bool

	lastPort *host.Port
	lastRead time.Time
	users    []string
}

// A Hold is why a step waits.
type Hold struct {
	Step     setting.Step
	Reason   string
	Deferred bool
}

// Holds has the first hold of each bundle. The whole bundle waits with it.
type Holds map[setting.Bundle]Hold

// Has reports whether the step waits.
func (holds Holds) Has(step *setting.Step) bool {
	_, held := holds[step.Bundle]
	return held
}

// Holds judges a port's steps as of now.
func (g *Guard) Holds(d *setting.Diff) Holds {
	g.lastPort = nil
	holds := Holds{}
	for i := range d.Steps {
		if step := &d.Steps[i]; !holds.Has(step) {
			if hold, held := g.Hold(step); held {
				holds[step.Bundle] = hold
			}
		}
	}
	return holds
}

// Hold judges one step as of now.
func (g *Guard) Hold(step *setting.Step) (Hold, bool) {
	port := step.Port
	switch {
	case !step.Disruptive():
		return Hold{}, false
	case g.Defers != nil && g.Defers(port):
		return Hold{*step, "it waits for the next boot or driver reload", true}, true
	case g.Disrupt || g.Spares != nil && g.Spares(step):
		return Hold{}, false
	}
	if users := g.usersOf(step); users != nil {
		const named = 6
		if len(users) > named {
			users = append(users[:named:named], fmt.Sprintf("%d more", len(users)-named))
		}
		return Hold{Step: *step, Reason: fmt.Sprintf("%s is in use by %s", port.Name, strings.Join(users, ", "))}, true
	}
	if step.Resets > 0 && port.Bond != nil && !g.Booting && cutsOffBond(step) {
		return Hold{Step: *step, Reason: fmt.Sprintf("%s would be left without a healthy member", port.Bond.Name)}, true
	}
	return Hold{}, false
}

// usersOf reads afresh, unless it has just done so: no check can close the last few milliseconds.
func (g *Guard) usersOf(step *setting.Step) (users []string) {
	const fresh = 20 * time.Millisecond
	port := step.Port
	if port.Bond != nil && step.Shared != "" {
		for _, link := range port.Members() {
			if member := port.Host.Port(link); member != nil {
				users = append(users, member.Users()...)
			}
		}
		slices.Sort(users)
		return slices.Compact(users)
	}
	if g.lastPort != port || time.Since(g.lastRead) > fresh {
		g.lastPort, g.lastRead, g.users = port, time.Now(), port.Users()
	}
	return g.users
}

func cutsOffBond(step *setting.Step) bool {
	if step.Port.RefreshLinks() != nil {
		return true
	}
	healthy := step.Port.HealthyMembers()
	return len(healthy) > 0 && (step.WholeBond || len(healthy) == 1 && healthy[0] == step.Port.Link)
}

// Explain rewrites the port's findings to say why they are not being put right.
func (holds Holds) Explain(d *setting.Diff, fix string) {
	for _, step := range d.Steps {
		hold, held := holds[step.Bundle]
		if !held {
			continue
		}
		v := verdictOf(d, step.Setting)
		if v.Outlook >= setting.Held {
			continue
		}
		v.Status, v.Outlook, v.Fix = finding.Fail, setting.Repairable, fix
		v.Message = fmt.Sprintf("%s → %s is held along with %s", step.From, step.To, hold.Step.Setting)
		if step.Setting == hold.Step.Setting {
			v.Outlook = setting.Held
			v.Message = fmt.Sprintf("%s → %s is held, since it %s, and %s", step.From, step.To, strings.Join(hold.Step.Harms, " and "), hold.Reason)
		}
		if hold.Deferred {
			v.Fix = "reboot, or reload the NIC's driver"
		}
	}
}
