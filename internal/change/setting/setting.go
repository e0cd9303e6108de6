// Package setting knows each thing that a policy decides on a port: how it is
// read, what the policy wants of it, and the writes that get there. Each
// setting is one file, and one line of the registry.
package setting

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
)

// A key names a setting whose values are of type T, in findings and in the undo record.
type key[T any] finding.ID

// A scope is the kinds of port that have a setting.
type scope uint8

const (
	onPF scope = 1 << iota
	onVF
	onIPoIB
)

func scopeOf(port *host.Port) scope {
	switch {
	case port.IPoIB:
		return onIPoIB
	case port.IsVF():
		return onVF
	}
	return onPF
}

// traits is what can be said of a setting without knowing the type of its values.
type traits struct {
	name   string // in messages
	policy string // the policy's key
	scope  scope
	bundle Bundle
	object driver.Object // the DCB table with which it is ordered, if any
	dcb    bool          // written through dcbnl, and so not while firmware owns DCB
	// inKernel says that the kernel holds the value itself, so that a write never reaches the NIC's driver.
	inKernel bool
	// asked says whether the policy has a say in it; nil means always.
	asked func(*policy.Group) bool
	// needed says whether the policy fails on a NIC that lacks it; nil means always.
	needed func(*policy.Group) bool
	// quiet leaves it out of the findings, where another setting's finding says it all.
	quiet func(*policy.Group) bool
	// owner names what really holds the value, where several ports can share that.
	owner func(*host.Port) string
}

// A setting's functions only decide, except for read: writes are left in Steps.
type setting[T any] struct {
	traits
	key  key[T]
	read func(*host.Port) (T, error)
	show func(T) string
	// want gives the value that the policy asks for: have itself, if that has the same effect.
	want func(p *planner, have T) (T, error)
	// change plans the writes. It is nil where the value follows from other settings.
	change func(p *planner, have, want T) error

	// The rest is optional.
	same   func(a, b T) bool
	doubt  func(p *planner, have T) string // why a reading may not be what the hardware has, in place of p.doubts
	remark func(p *planner, have T, v *Verdict)
	adopt  func(p *planner, have T, g *policy.Group) // makes g describe the value
	// own leaves out the part of a value that belongs to others, such as the VLANs that RoCE does not use.
	own func(g *policy.Group, have T) T
}

// A definition is a setting of any type.
type definition interface {
	id() finding.ID
	about() *traits
	reading(*host.Port) (any, error)
	describe(value any) string
	equal(a, b any) bool
	ownPart(g *policy.Group, value any) any
	planPolicy(*planner) error
	planRestore(*planner, json.RawMessage) error
	judge(*planner, *Verdict) bool
	adoptInto(*planner, *policy.Group)
}

func (s *setting[T]) id() finding.ID                       { return finding.ID(s.key) }
func (s *setting[T]) about() *traits                       { return &s.traits }
func (s *setting[T]) reading(port *host.Port) (any, error) { return s.read(port) }
func (s *setting[T]) describe(value any) string            { return s.show(value.(T)) }

func (s *setting[T]) equal(a, b any) bool {
	if s.same == nil {
		return reflect.DeepEqual(a, b)
	}
	return s.same(a.(T), b.(T))
}

func (s *setting[T]) ownPart(g *policy.Group, value any) any {
	if s.own == nil {
		return value
	}
	return s.own(g, value.(T))
}

// doubted says why the value has to be written even if it reads right.
func (s *setting[T]) doubted(p *planner, have T) string {
	if s.doubt == nil {
		return p.doubts[s.id()]
	}
	return s.doubt(p, have)
}

func (s *setting[T]) planPolicy(p *planner) error {
	have, err := s.key.get(p)
	if err != nil {
		return err
	}
	want, err := s.want(p, have)
	if err != nil {
		return err
	}
	return s.reach(p, have, want)
}

func (s *setting[T]) planRestore(p *planner, saved json.RawMessage) error {
	var want T
	if err := json.Unmarshal(saved, &want); err != nil {
		return fmt.Errorf("the undo record is damaged: %w", err)
	}
	have, err := s.key.get(p)
	if err != nil {
		return err
	}
	return s.reach(p, have, want)
}

func (s *setting[T]) reach(p *planner, have, want T) error {
	if s.change == nil || s.equal(have, want) && s.doubted(p, have) == "" {
		return nil
	}
	if s.dcb && p.Bond != nil && p.Rules.RefusesInBond {
		return refuse("%s takes no DCB writes while it is in a bond", p.Driver.Name).
			fix("take %s out of %s, apply, and put it back", p.Name, p.Bond.Name)
	}
	return s.change(p, have, want)
}

func (s *setting[T]) adoptInto(p *planner, g *policy.Group) {
	if have, err := s.key.get(p); err == nil && s.adopt != nil {
		s.adopt(p, have, g)
	}
}

// An obstacle is why a port cannot have what the policy asks.
type obstacle struct {
	cause, remedy string
	absent        bool // the NIC has no such thing
	late          bool // it is not there yet, and others will make it
}

func (o *obstacle) Error() string { return o.cause }

func refuse(format string, args ...any) *obstacle {
	return &obstacle{cause: fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) *obstacle {
	return &obstacle{cause: fmt.Sprintf(format, args...), absent: true}
}

func notYet(format string, args ...any) *obstacle {
	return &obstacle{cause: fmt.Sprintf(format, args...), late: true}
}

// fix adds the way forward: a command, or the nearest policy that would work.
func (o *obstacle) fix(format string, args ...any) *obstacle {
	o.remedy = fmt.Sprintf(format, args...)
	return o
}

func isAbsent(err error) bool {
	o, ok := errors.AsType[*obstacle](err)
	return ok && o.absent
}

// losslessOrGiven is the need of a setting that lossy RoCE can do without.
func losslessOrGiven(policyKey string) func(*policy.Group) bool {
	return func(g *policy.Group) bool { return g.PFC != 0 || g.Gives(policyKey) }
}

func never(*policy.Group) bool { return false }
