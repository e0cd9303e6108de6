package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/roce-host/roce-host/internal/finding"
)

// A Handling says what apply makes of a finding.
type Handling uint8

// The handlings.
const (
	Reported   Handling = iota // nothing: it passes, or it is not apply's to change
	Repairable                 // the steps put it right
	Held                       // they would, but must wait
	Blocking                   // the port cannot have the policy, so nothing is written
	Waiting                    // the same, until a VLAN or an RDMA device appears
)

// A Verdict is the finding of one setting on one port.
type Verdict struct {
	finding.Finding
	Handling Handling
	Bundle   Bundle
	Shared   string // what holds the value, if other ports may have it too
	// Contested says that its write would reach beyond its own group, which no waiver allows.
	Contested bool
}

// judgeAll compares the port as it was found. obstacles are those met in planning.
func (p *planner) judgeAll(obstacles map[finding.ID]error) (verdicts []Verdict) {
	const usual = 10
	verdicts, v := make([]Verdict, 0, usual), new(Verdict)
	for _, s := range p.settings {
		t := s.about()
		if !p.asks(t) {
			continue
		}
		judged := s.judge(p, v)
		if err := obstacles[s.id()]; err != nil {
			p.obstructed(t, err, v)
		}
		if !judged || t.quiet != nil && t.quiet(p.group) && v.Handling < Blocking && v.Status != finding.Warn {
			continue
		}
		if p.onlyVerifies(t) {
			p.handOver(v)
		}
		if t.owner != nil {
			v.Shared = t.owner(p.Port)
		}
		if v.Status != finding.Pass {
			v.Source = p.group.Source(t.policy)
		}
		verdicts = append(verdicts, *v)
	}
	return verdicts
}

// judge says nothing of a setting that the NIC lacks and the policy neither names nor needs.
func (s *setting[T]) judge(p *planner, v *Verdict) bool {
	*v = Verdict{Bundle: s.bundle, Finding: finding.Finding{ID: s.id(), Port: p.Name, Status: finding.Pass}}
	have, err := s.key.get(p)
	want := have
	if err == nil {
		v.Got = s.show(have)
		want, err = s.want(p, have)
	}
	if err != nil {
		p.obstructed(&s.traits, err, v)
		// Whether it blocks is for the plan to say: an earlier step may clear the way.
		v.Handling = Reported
		if v.Status == finding.Fail {
			v.Handling = Repairable
		}
		return v.Status == finding.Fail || s.dcb || s.needed == nil || s.needed(p.group) || p.group.Gives(s.policy)
	}
	if v.Want = v.Got; !s.equal(have, want) {
		v.Status, v.Handling, v.Want = finding.Fail, Repairable, s.show(want)
		v.Message = s.name + " is " + v.Got + ", but the policy wants " + v.Want
	} else if why := s.doubted(p, have); why != "" {
		v.Status, v.Handling = finding.Fail, Repairable
		v.Message = fmt.Sprintf("%s reads right, but %s", s.name, why)
	}
	if s.remark != nil {
		s.remark(p, have, v)
	}
	return true
}

// obstructed keeps apart "the NIC has none", "it cannot be done" and "it could not be read".
func (p *planner) obstructed(t *traits, err error, v *Verdict) {
	needed := t.needed == nil || t.needed(p.group)
	o, isObstacle := errors.AsType[*obstacle](err)
	switch {
	case !isObstacle:
		v.Status, v.Message = finding.Unknown, fmt.Sprintf("%s could not be read: %s", t.name, whyUnread(err))
		if needed && !errors.Is(err, fs.ErrPermission) {
			v.Handling, v.Fix = Blocking, unreadFix(t)
		}
	case o.absent && !needed:
		v.Status, v.Message, v.Handling = finding.Unsupported, o.cause, Reported
	case o.late:
		v.Status, v.Message, v.Fix, v.Handling = finding.Fail, o.cause, o.remedy, Waiting
	default:
		v.Status, v.Message, v.Fix, v.Handling = finding.Fail, o.cause, o.remedy, Blocking
	}
}

// onlyRoot is a permission error, with what could be learnt all the same.
type onlyRoot struct{ known string }

func (onlyRoot) Unwrap() error { return fs.ErrPermission }

func (e onlyRoot) Error() string { return strings.TrimSuffix("only root can read it; "+e.known, "; ") }

func whyUnread(err error) string {
	if root, ok := errors.AsType[onlyRoot](err); ok || errors.Is(err, fs.ErrPermission) {
		return root.Error()
	}
	return err.Error()
}

func unreadFix(t *traits) string {
	if t.policy == "ets" {
		return `if the NIC has no ETS, set ets = "keep"`
	}
	return ""
}

// handOver points a finding at whoever owns a setting that we only verify.
func (p *planner) handOver(v *Verdict) {
	if v.Handling == Repairable && v.Fix == "" {
		v.Fix = "the NIC follows the switch: change the switch port, or the policy"
		if p.group.VerifyOnly {
			v.Fix = "the group is verify_only: change it with the tool that owns the port"
		}
	}
	v.Handling = Reported
}
