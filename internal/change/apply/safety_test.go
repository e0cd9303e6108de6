package apply_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/rdma"
)

// These tests hold the runner to the safety rules. Those of the decision are in package plan.

const jumbo = "mtu = 9000\n"

// twoPorts gives a fixture with two new mlx5 ports, which have global pause on.
func twoPorts(t *testing.T) (f *fixture, one, two *hosttest.NIC) {
	f = newFixture(t)
	one, two = f.AddPort("ens1", "mlx5_core", "rdma1"), f.AddPort("ens2", "mlx5_core", "rdma2")
	one.AddReplaces, two.AddReplaces = true, true
	return f, one, two
}

// hardware gives all that the NICs have, in a form that can be compared.
func (f *fixture) hardware() (all string) {
	for _, nic := range f.NICs {
		if nic.DCB != nil {
			tos, _ := f.kernel.Files.Read(defaults, "rdma"+nic.Name[3:], "ports/1/default_roce_tos")
			all += fmt.Sprintln(
				nic.Name,
				nic.MTU,
				*nic.Pause,
				nic.DCB.PFC.Enabled,
				nic.DCB.ETS.Schedule,
				len(nic.DCB.Apps),
				tos,
			)
		}
	}
	return all
}

func (f *fixture) wantHardware(want string) {
	f.t.Helper()
	if got := f.hardware(); got != want {
		f.t.Errorf("the NICs have\n%swant\n%s", got, want)
	}
}

// before calls happen ahead of each write of one kind to one NIC. An error fails the write.
func (f *fixture) before(target *hosttest.NIC, targetKind hosttest.WriteKind, happen func() error) {
	f.Intercept = func(nic *hosttest.NIC, kind hosttest.WriteKind, write func()) error {
		if nic == target && kind == targetKind {
			if err := happen(); err != nil {
				return err
			}
		}
		write()
		return nil
	}
}

func fail() error { return unix.EIO }

func startJob(nic *hosttest.NIC) func() error {
	return func() error {
		nic.Users = []rdma.User{{Name: "train", PID: 42}}
		return nil
	}
}

func (f *fixture) applyWith(want apply.Result, keys string, options apply.Options) *apply.Outcome {
	f.t.Helper()
	return f.ends(want)(apply.Apply(f.t.Context(), f.store, f.kernel, f.policy(keys), options))
}

// kill has an apply die at the first write of one kind, by a panic that none of its clean-ups outlives.
func (f *fixture) kill(nic *hosttest.NIC, kind hosttest.WriteKind) {
	driver := f.Intercept
	f.Intercept = func(written *hosttest.NIC, writtenKind hosttest.WriteKind, write func()) error {
		if written == nic && writtenKind == kind {
			panic("killed")
		}
		if driver != nil {
			return driver(written, writtenKind, write)
		}
		write()
		return nil
	}
	defer func() {
		f.Intercept = driver
		if recover() == nil {
			f.t.Fatal("the apply was not killed")
		}
	}()
	_, _ = apply.Apply(f.t.Context(), f.store, f.kernel, f.policy(jumbo), apply.Options{})
}

// runAlone has the runner write as it does for the service, with no undo of the whole run behind it.
func (f *fixture) runAlone(keys string) []*apply.PortResult {
	p := plan.Make(f.Scan(), f.policy(keys), plan.Options{})
	runner := &apply.Runner{Store: f.store, Policy: p.Policy, Doubts: plan.DoubtsByPort{}}
	return runner.Run(f.t.Context(), plan.Decide(p, plan.Observe(p.Diffs), plan.Terms{}))
}

func TestAnyFailedWriteUndoesAnApply(t *testing.T) {
	for _, kind := range []hosttest.WriteKind{
		hosttest.WriteMTU, hosttest.WriteApp, hosttest.WriteETS, hosttest.WritePause, hosttest.WritePFC,
	} {
		f, _, two := twoPorts(t)
		found := f.hardware()
		f.before(two, kind, fail)
		f.applyWith(apply.Undone, jumbo, apply.Options{Save: true})
		f.wantHardware(found)
		if saved, _ := f.store.SavedPolicy(); saved != nil {
			t.Errorf("with %s failing, the policy was saved", kind)
		}
	}
}

func TestAFailedBundleIsTakenBackAndTheOthersStay(t *testing.T) {
	f, one, two := twoPorts(t)
	f.before(one, hosttest.WritePFC, fail)
	results := f.runAlone(jumbo)
	if !one.Pause.RX || len(one.DCB.Apps) > 0 || one.MTU != 9000 || two.DCB.PFC.Enabled == 0 {
		t.Errorf("the NICs have\n%s", f.hardware())
	}
	if failures := results[0].Failures; len(failures) != 1 || failures[0].Culprit != "pfc" || failures[0].HalfWritten {
		t.Errorf("got %+v", failures)
	}
}

func TestAWriteThatDoesNotLastFailsItsBundle(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(*hosttest.NIC)
		words  string
	}{
		"the driver drops it": {
			func(nic *hosttest.NIC) { nic.DCB.PFC = &dcb.PFC{Classes: 8} }, "reads back as none",
		},
		"a later write undoes it": {func(nic *hosttest.NIC) { nic.DCB.Apps = nil }, "did not last"},
	} {
		f, one, _ := twoPorts(t)
		f.Intercept = func(nic *hosttest.NIC, kind hosttest.WriteKind, write func()) error {
			write()
			if nic == one && kind == hosttest.WritePFC && nic.DCB.PFC.Enabled != 0 {
				c.happen(nic)
			}
			return nil
		}
		failures := f.runAlone(jumbo)[0].Failures
		if len(failures) != 1 || !strings.Contains(failures[0].Cause.Error(), c.words) || !one.Pause.RX {
			t.Errorf("%s: got %+v, and\n%s", name, failures, f.hardware())
		}
	}
}

func TestGlobalPauseStandsInForPFCThatCannotBeRestored(t *testing.T) {
	f := newFixture(t)
	nic := f.AddPort("ens1", "hns3", "rdma1")
	f.apply(apply.Done, "")
	// On hns3, PFC has to go off before pause can be written. Here it never comes on again.
	nic.Pause = &host.Pause{TX: true}
	f.before(nic, hosttest.WritePFC, func() error {
		if nic.DCB.PFC.Enabled == 0 {
			return unix.EIO
		}
		return nil
	})
	if failures := f.runAlone("")[0].Failures; !nic.HasFlowControl() || !failures[0].HalfWritten {
		t.Errorf("got %+v, and\n%s", failures, f.hardware())
	}
	nic.Pause, nic.DCB.PFC = &host.Pause{}, &dcb.PFC{Classes: 8, Enabled: dcb.SetOf(3)}
	f.runAlone("roce.priority = 3\nets = { 0 = 30, 2 = 20, 3 = 50, 6 = 'strict' }")
	if !nic.Pause.RX || nic.DCB.PFC.Enabled != 0 {
		t.Errorf("the NIC has\n%s", f.hardware())
	}
}

func TestAJobThatStartsInMidApply(t *testing.T) {
	t.Run("on a later port, which gets no write", func(t *testing.T) {
		f, one, two := twoPorts(t)
		found, written := f.hardware(), false
		f.Intercept = func(nic *hosttest.NIC, _ hosttest.WriteKind, write func()) error {
			written = written || nic == two
			write()
			return startJob(two)()
		}
		f.wantFinding(f.apply(apply.Undone, jumbo).Problems, "trust", finding.Fail, "ens2 is in use by train")
		f.wantHardware(found)
		if written || one.MTU != 1500 {
			t.Error("the busy port was written")
		}
	})
	t.Run("before a bundle's first harm, which is not done", func(t *testing.T) {
		f, one, _ := twoPorts(t)
		f.apply(apply.Done, "")
		found := f.hardware()
		f.before(one, hosttest.WriteETS, startJob(one))
		results := f.runAlone("match.exclude = 'ens2'\npfc = [3, 4]\nets = { 0 = 30, 3 = 70, 6 = 'strict' }")
		f.wantHardware(found)
		if results[0].Failures != nil || len(results[0].Holds) != 1 {
			t.Errorf("got %+v", results[0])
		}
	})
	t.Run("after a bundle's first harm, which is finished", func(t *testing.T) {
		f, one, _ := twoPorts(t)
		one.DCB.Mode = new(dcb.ModeFirmware) // Taking DCB from the firmware calls for a new plan, and a new decision.
		f.before(one, hosttest.WriteOther, startJob(one))
		f.apply(apply.Done, jumbo)
		if one.DCB.PFC.Enabled == 0 {
			t.Errorf("the NICs have\n%s", f.hardware())
		}
	})
	t.Run("on a port that is done, which is not taken back", func(t *testing.T) {
		f, one, two := twoPorts(t)
		f.before(two, hosttest.WritePFC, func() error { return errors.Join(startJob(one)(), fail()) })
		f.wantFinding(f.apply(apply.Stuck, jumbo).Problems, "mtu", finding.Fail, "ens1 is in use by train")
		if one.MTU != 9000 || one.DCB.PFC.Enabled == 0 || two.MTU != 1500 {
			t.Errorf("the NICs have\n%s", f.hardware())
		}
	})
}

func TestAHarmlessStepIsTakenBackUnderAJob(t *testing.T) {
	f, one, two := twoPorts(t)
	f.apply(apply.Done, "")
	found := f.hardware()
	_ = startJob(one)()
	f.before(two, hosttest.WriteMTU, fail)
	f.apply(apply.Undone, jumbo)
	f.wantHardware(found)
}

func TestASignalEndsARunBetweenBundlesAndRestores(t *testing.T) {
	for name, run := range map[string]func(context.Context, *fixture) (*apply.Outcome, error){
		"apply": func(ctx context.Context, f *fixture) (*apply.Outcome, error) {
			return apply.Apply(ctx, f.store, f.kernel, f.policy("mtu = 4200\nroce.priority = 4"),
				apply.Options{Save: true})
		},
		"rollback": func(ctx context.Context, f *fixture) (*apply.Outcome, error) {
			return apply.Rollback(ctx, f.store, f.kernel, apply.Options{})
		},
	} {
		f, one, _ := twoPorts(t)
		f.applyWith(apply.Done, jumbo, apply.Options{Save: true})
		found := f.hardware()
		ctx, interrupt := context.WithCancel(t.Context())
		f.before(one, hosttest.WriteETS, func() error { interrupt(); return nil })
		o := f.ends(apply.Undone)(run(ctx, f))
		f.wantHardware(found)
		last := o.Steps[len(o.Steps)-1]
		if !o.Interrupted || last.Port != "ens1" || last.Setting == "ets" || !f.store.IsSaved(f.policy(jumbo)) {
			t.Errorf("%s: got %+v", name, o)
		}
		f.Intercept = nil
		f.rollback()
		if one.MTU != 1500 {
			t.Errorf("%s has cost the undo record", name)
		}
	}
}

// reopening gives a port whose driver closes and reopens it at each write, with what that takes from it.
func reopening(t *testing.T) (*fixture, *hosttest.NIC, []string) {
	f := newFixture(t)
	nic := f.AddPort("ens1", "acme", "rdma1")
	f.AddAddress(nic, "10.0.1.1/24")
	f.AddAddress(nic, "fd00::1/64")
	f.AddRoute(nic, "0.0.0.0/0", "10.0.1.254")
	f.AddPermanentNeighbour(nic, "10.0.1.254", "02:00:00:00:00:fe")
	f.Intercept = func(nic *hosttest.NIC, _ hosttest.WriteKind, write func()) error {
		write()
		f.CloseAndOpen(nic)
		return nil
	}
	return f, nic, f.IPConfig(nic)
}

func TestRoutesOutlastALinkReset(t *testing.T) {
	for name, run := range map[string]func(*fixture, *hosttest.NIC){
		"apply":    func(f *fixture, _ *hosttest.NIC) { f.apply(apply.Done, jumbo) },
		"rollback": func(f *fixture, _ *hosttest.NIC) { f.apply(apply.Done, jumbo); f.rollback() },
		"a kill, and rollback": func(f *fixture, nic *hosttest.NIC) {
			f.kill(nic, hosttest.WritePFC)
			f.rollback()
		},
		"a kill, and apply": func(f *fixture, nic *hosttest.NIC) {
			f.kill(nic, hosttest.WritePFC)
			f.wantFinding(f.apply(apply.Done, jumbo).Problems, finding.Rollback, finding.Warn,
				"routes, addresses or neighbours")
		},
	} {
		f, nic, want := reopening(t)
		run(f, nic)
		if got := f.IPConfig(nic); !slices.Equal(got, want) {
			t.Errorf("%s left %q of %q", name, got, want)
		}
	}
}

func TestRoutesThatCannotBeKept(t *testing.T) {
	f, _, _ := reopening(t)
	found := f.hardware()
	f.Network.DumpError = unix.ENOMEM
	f.wantFinding(f.apply(apply.Undone, jumbo).Problems, "mtu", finding.Fail, "could not be read")
	f.wantHardware(found)

	f.Network.DumpError, f.Network.RefuseAdd = nil, func(string) error { return unix.EPERM }
	f.wantFinding(f.apply(apply.Done, jumbo).Problems, finding.Rollback, finding.Fail, "10.0.1.254")
}

func TestAPlanSaysWhatElseAResetHits(t *testing.T) {
	f, _, _ := reopening(t)
	f.AddTCPConnection("10.0.1.1", "10.0.1.9")
	o := f.applyWith(apply.Done, jumbo, apply.Options{DryRun: true})
	if got := o.Steps[0].AlsoHits; !slices.Equal(got, []string{"the default route", "1 TCP connection"}) ||
		f.Writes > 0 {
		t.Errorf("got %q, after %d writes", got, f.Writes)
	}
}

func TestTheNextWriterGivesAKilledOnesPortItsFlowControlBack(t *testing.T) {
	f, one, _ := twoPorts(t)
	f.kill(one, hosttest.WritePFC)
	o := f.apply(apply.Refused, "count = 3")
	f.wantFinding(o.Problems, finding.Rollback, finding.Warn, "flow control, which is back")
	if !one.Pause.RX {
		t.Errorf("the NICs have\n%s", f.hardware())
	}
}

func TestARetryKeepsWhatTheKilledApplyFound(t *testing.T) {
	f, _, two := twoPorts(t)
	found := f.hardware()
	f.kill(two, hosttest.WriteETS)
	f.apply(apply.Done, "mtu = 9100")
	f.rollback()
	f.wantHardware(found)
}

func TestARollbackRestoresTheBundlesThatItCan(t *testing.T) {
	f, one, two := twoPorts(t)
	found := f.hardware()
	f.apply(apply.Done, jumbo)
	f.before(one, hosttest.WritePFC, fail)
	o := f.ends(apply.Stuck)(apply.Rollback(t.Context(), f.store, f.kernel, apply.Options{}))
	f.wantFinding(o.Problems, "pfc", finding.Fail, "not restored")
	if one.MTU != 1500 || one.Pause.RX || len(one.DCB.Apps) == 0 || two.DCB.PFC.Enabled != 0 {
		t.Errorf("the NICs have\n%s", f.hardware())
	}
	failures := 1 // One failure is not enough to stop it.
	f.before(one, hosttest.WritePFC, func() error {
		failures--
		if failures == 0 {
			return unix.EIO
		}
		return nil
	})
	f.rollback()
	f.wantHardware(found)
}

func TestARollbackWaitsForAJob(t *testing.T) {
	f, one, _ := twoPorts(t)
	f.apply(apply.Done, jumbo)
	applied := f.hardware()
	_ = startJob(one)()
	f.ends(apply.Refused)(apply.Rollback(t.Context(), f.store, f.kernel, apply.Options{}))
	f.wantHardware(applied)
}

func TestAFailedAPPWriteIsDoubtedUntilItIsWrittenAgain(t *testing.T) {
	f, one, _ := twoPorts(t)
	f.apply(apply.Done, "")
	f.before(one, hosttest.WriteApp, fail)
	f.apply(apply.Stuck, "dscp = { 10 = 1 }")
	f.Intercept = nil
	if o := f.apply(apply.Done, ""); len(o.Steps) == 0 || o.Steps[0].Port != "ens1" {
		t.Errorf("the table was not written again: %+v", o.Steps)
	}
	if f.apply(apply.Done, "").Changed {
		t.Error("it is still doubted")
	}
}

func TestBondMembersAreResetInTurnTheIdleOneFirst(t *testing.T) {
	for returns, want := range map[time.Duration]apply.Result{time.Minute: apply.Done, time.Hour: apply.Undone} {
		synctest.Test(t, func(t *testing.T) {
			f, one, two := twoPorts(t)
			bond := f.AddLink("bond0", host.KindBond)
			one.Master, one.InService = bond.Index, true
			two.Master, two.InService, two.Backup = bond.Index, true, true
			var order []string
			backAt := map[*hosttest.NIC]time.Time{}
			f.kernel.Links = returningLinks{f.kernel.Links, backAt}
			f.Intercept = func(nic *hosttest.NIC, kind hosttest.WriteKind, write func()) error {
				if kind == hosttest.WritePFC {
					order, nic.InService, backAt[nic] = append(order, nic.Name), false, time.Now().Add(returns)
				}
				if !one.InService && !two.InService {
					t.Error("the bond has lost both members")
				}
				write()
				return nil
			}
			f.apply(want, "")
			if order[0] != "ens2" || want == apply.Undone && slices.Contains(order, "ens1") {
				t.Errorf("the resets were on %q", order)
			}
		})
	}
}

// returningLinks brings each member back into its bond at its time.
type returningLinks struct {
	host.Links
	backAt map[*hosttest.NIC]time.Time
}

func (l returningLinks) Get(index int) (*host.Link, error) {
	for nic, at := range l.backAt {
		nic.InService = !time.Now().Before(at)
	}
	return l.Links.Get(index)
}

func TestTheSwitchRefusesAnApply(t *testing.T) {
	f, one, _ := twoPorts(t)
	options := apply.Options{Switch: func([]plan.Member) ([]finding.Finding, []report.Block) {
		return []finding.Finding{{ID: "switch.pfc", Status: finding.Fail, Message: "it pauses 4"}}, nil
	}}
	if o := f.applyWith(apply.Refused, jumbo, options); !o.Contradicted || f.Writes > 0 {
		t.Errorf("got %+v", o)
	}
	options.IgnoreSwitch = true
	f.wantFinding(f.applyWith(apply.Done, jumbo, options).Problems, "switch.pfc", finding.Warn, "it pauses 4")
	if one.MTU != 9000 {
		t.Error("--ignore-switch wrote nothing")
	}
}

func TestWhatTheServiceWouldUndoIsRefused(t *testing.T) {
	f, one, _ := twoPorts(t)
	f.applyWith(apply.Done, jumbo, apply.Options{Save: true})
	generation, _, _ := f.store.Generation()
	service := f.store.Announcer()
	defer service.Close()
	f.must(
		service.Announce(
			state.Service{PolicyPath: f.store.PolicyPath, Policy: f.policy(jumbo).Source, Generation: generation},
		),
	)

	f.wantFinding(
		f.apply(apply.Refused, "mtu = 9100").Problems,
		finding.Owner,
		finding.Fail,
		"would undo the change of mtu",
	)
	one.MTU = 1500
	f.apply(apply.Done, jumbo)
	o := f.ends(apply.Refused)(apply.Rollback(t.Context(), f.store, f.kernel, apply.Options{}))
	f.wantFinding(o.Problems, finding.Owner, finding.Fail, "would undo")

	// The service has yet to see this save, but will before it writes.
	f.applyWith(apply.Done, "mtu = 9100", apply.Options{Save: true})
	f.apply(apply.Refused, jumbo)
	service.Close()
	f.apply(apply.Done, jumbo)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func TestADeferralLastsUntilTheSavedPolicyIsApplied(t *testing.T) {
	f, one, _ := twoPorts(t)
	waiting := func() int {
		deferrals, _, _ := f.store.Deferrals()
		return len(deferrals)
	}
	o := f.applyWith(apply.Done, jumbo, apply.Options{Defer: true})
	f.wantFinding(o.Problems, "pfc", finding.Warn, "waits for the next boot")
	if one.MTU != 9000 || !one.Pause.RX || waiting() != 2 ||
		f.applyWith(apply.Done, jumbo, apply.Options{Defer: true}).Changed {
		t.Errorf("%d deferrals, and the NICs have\n%s", waiting(), f.hardware())
	}
	f.apply(apply.Done, "mtu = 9100\nverify_only = true")
	if waiting() != 2 {
		t.Error("another policy has ended them")
	}
	f.apply(apply.Done, jumbo)
	if waiting() != 0 {
		t.Error("they have outlasted their change")
	}
}

func TestAReplacedPolicyIsKeptAndALinkStaysALink(t *testing.T) {
	f, _, _ := twoPorts(t)
	const edited = "# edited by hand\n"
	target := filepath.Join(t.TempDir(), "site.toml")
	f.must(os.WriteFile(target, []byte("# first\n"), 0o640))
	f.must(os.Symlink(target, f.store.PolicyPath))
	wantFile := func(path, want string) {
		t.Helper()
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s has %q, %v; want %q", path, got, err, want)
		}
		if link, err := os.Readlink(f.store.PolicyPath); err != nil || link != target {
			t.Errorf("the link is %q, %v", link, err)
		}
	}
	wantFile(f.applyWith(apply.Done, jumbo, apply.Options{Save: true}).KeptAs, "# first\n")
	wantFile(target, string(f.policy(jumbo).Source))

	f.must(os.WriteFile(target, []byte(edited), 0o640))
	wantFile(f.ends(apply.Done)(apply.Rollback(t.Context(), f.store, f.kernel, apply.Options{})).KeptAs, edited)
	wantFile(target, "# first\n")

	f.must(os.Remove(target))
	f.applyWith(apply.Done, jumbo, apply.Options{Save: true})
	f.must(os.WriteFile(target, []byte(edited), 0o640))
	o := f.ends(apply.Done)(apply.Rollback(t.Context(), f.store, f.kernel, apply.Options{}))
	wantFile(o.KeptAs, edited)
	if copies, _ := os.ReadDir(f.store.ReplacedDir()); !o.Removed || len(copies) != 2 {
		t.Errorf("got %+v, and the copies %v", o, copies)
	}
}

func TestAnApplyGoesOnFromDamagedState(t *testing.T) {
	for _, name := range []string{"doubts.json", "undo-unfinished.json", "in-flight.json"} {
		f, _, _ := twoPorts(t)
		f.must(os.WriteFile(filepath.Join(f.store.Dir, name), []byte("{"), 0o644))
		f.wantFinding(f.apply(apply.Done, jumbo).Problems, finding.State, finding.Warn, name+" is damaged")
		if o := f.apply(apply.Done, jumbo); finding.Any(o.Problems, finding.Warn) {
			t.Errorf("%s was not rebuilt: %+v", name, o.Problems)
		}
	}
}
