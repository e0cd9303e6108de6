package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/setting"
)

// pass looks at the ports that are marked or due, and repairs them.
func (s *Service) pass(ctx context.Context) {
	unlock, err := s.lock(ctx)
	if unlock != nil {
		err = s.keep(ctx)
		unlock()
	}
	s.log.trouble("the ports are not being kept", err)
	if s.retryAt = (time.Time{}); err != nil {
		s.retryAt = time.Now().Add(recheck)
	}
}

func (s *Service) keep(ctx context.Context) error {
	s.adoptSaved()
	marked := s.marks.take()
	marked.all = marked.all || !s.retryAt.IsZero()
	for _, m := range s.ports {
		// A bond's members are compared together, or a conflict between their groups would not show.
		if !m.due.IsZero() && !time.Now().Before(m.due) {
			marked.indexes[m.carrier] = true
		}
	}
	if s.Policy == nil {
		s.follow(nil)
		s.publish(nil, 0)
		s.systemd.ready()
		return nil
	}
	h, runner, err := s.look()
	if err != nil {
		return err
	}
	p := plan.Make(h, s.Policy, plan.Options{Doubts: runner.Doubts, Only: func(port *host.Port) bool {
		m := s.ports[port.Identity()]
		return m == nil || marked.has(port) || m.carrier != port.Carrier().Index
	}})
	s.follow(p.Members)
	late := plan.Stops(s.Policy, p.Verdicts, setting.Waiting)
	for _, d := range apply.SafestFirst(p.Diffs) {
		if ctx.Err() != nil {
			return nil
		}
		s.keepPort(runner, d)
		s.systemd.alive()
	}
	findings := append(plan.Findings(s.Policy, p.Verdicts, ""), s.Policy.Waive(s.uplinks.problems())...)
	for _, member := range p.Members {
		m := s.ports[member.Port.Identity()]
		findings, late = append(findings, m.findings...), late || m.late
	}
	s.publish(findings, len(p.Members))
	if !late || s.waited {
		s.systemd.ready()
	}
	return nil
}

func (s *Service) look() (*host.Host, *apply.Runner, error) {
	h, err := host.Scan(s.Kernel)
	if err != nil {
		return nil, nil, err
	}
	h.Patience = 0 // a NIC that is resetting is tried again, and holds nobody up
	doubts, err := s.Store.Doubts()
	if err != nil {
		return nil, nil, err
	}
	deferred, err := s.Store.Deferred()
	guard := &plan.Guard{
		Booting: s.booting && !s.systemd.isReady.Load(),
		Defers:  func(port *host.Port) bool { return slices.Contains(deferred, port.Identity()) },
	}
	return h, &apply.Runner{Store: s.Store, Guard: guard, Doubts: doubts}, err
}

// follow keeps a memory of exactly the policy's ports.
func (s *Service) follow(members []plan.Member) {
	present, indexes := map[host.Identity]bool{}, map[int]bool{}
	for _, member := range members {
		id := member.Port.Identity()
		if present[id], indexes[id.Index] = true, true; s.ports[id] == nil {
			s.ports[id] = &portMemory{settings: map[finding.ID]*settingMemory{}}
		}
	}
	maps.DeleteFunc(s.ports, func(id host.Identity, _ *portMemory) bool { return !present[id] })
	s.marks.watchOnly(indexes)
	s.uplinks.listen(members, s.Policy != nil && (s.LLDP || len(s.Policy.Switch.Config) > 0))
}

func (s *Service) keepPort(runner *apply.Runner, d *setting.Diff) {
	port, m := d.Port, s.ports[d.Port.Identity()]
	s.watchForRivals(m, d)
	d.Goal.Leave = m.leave(time.Now())
	var holds plan.Holds
	// What only waits for a VLAN or an RDMA device gets the rest of its settings meanwhile.
	if len(d.Steps) > 0 && !plan.Stops(s.Policy, d.Verdicts, setting.Blocking) {
		d, holds = s.repair(runner, m, d)
		holds.Explain(d, "wait, since it is made as soon as that ends; or roce-host apply --disrupt")
	}
	m.settle(d, holds, time.Now())
	for _, v := range d.Verdicts {
		s.counts[Repair{port.Name, v.ID}] += 0 // a counter that starts at 1 shows no increase
	}
	m.late = plan.Stops(s.Policy, d.Verdicts, setting.Waiting)
	m.held = apply.ReportSteps(slices.DeleteFunc(d.Steps, func(step setting.Step) bool { return !holds.Has(&step) }), holds)
	findings := m.explain(port.Name, plan.Findings(nil, d.Verdicts, ""))
	m.findings = s.Policy.Waive(append(findings, s.uplinks.check(plan.Member{Port: port, Group: d.Goal.Group})...))
}

func (s *Service) watchForRivals(m *portMemory, d *setting.Diff) {
	isNew := m.meet(d.Port, d.Goal.Group.RoCE.VLAN)
	for _, step := range d.Steps {
		id := step.Settles()
		if isNew(id) {
			continue
		}
		if memory := m.of(id); memory.wasUndone(time.Now()) {
			memory.why = rivalFinding(&step, memory.truce)
		}
	}
}

// repair goes on without a setting whose write fails. Nothing is undone: half a policy beats none.
func (s *Service) repair(runner *apply.Runner, m *portMemory, d *setting.Diff) (*setting.Diff, plan.Holds) {
	for {
		runner.Done = nil
		after, holds, failed := runner.Converge(d.Port, d.Goal)
		for _, step := range runner.Done {
			s.counts[Repair{step.Port.Name, step.Setting}]++
			s.log.repaired(&step)
		}
		if failed == nil || d.Goal.Leave[failed.Culprit] {
			return after, holds
		}
		m.of(failed.Culprit).failed(time.Now(), failed.Finding())
		d.Goal.Leave[failed.Culprit] = true
	}
}
