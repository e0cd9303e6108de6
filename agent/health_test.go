package agent

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/rdma"
)

func (r *rig) applyNow(source string, options apply.Options) {
	r.Helper()
	unlock, err := r.store.Lock(context.Background(), func() {})
	r.must(err == nil, "locked")
	defer unlock()
	o, err := apply.Apply(r.Context(), r.store, r.Kernel(), r.parse(source), options)
	r.must(err == nil && o.Result == apply.Done, "applied")
}

func TestAServiceThatIsNotKeepingThePortsSaysSo(t *testing.T) {
	for words, c := range map[string]struct {
		cause     func(*rig)
		status    string
		checkOnly bool
	}{
		"is stopped": {cause: func(r *rig) { r.stop() }, checkOnly: true},
		"no policy": {status: "idle", cause: func(r *rig) {
			_ = os.Remove(r.store.PolicyPath)
			r.reload()
		}},
		"is gone":     {cause: func(r *rig) { _ = os.Remove(r.store.PolicyPath) }, checkOnly: true},
		"has changed": {cause: func(r *rig) { r.Write("policy.toml", twoPorts+"# new") }, checkOnly: true},
		"is invalid": {status: "is invalid", cause: func(r *rig) {
			r.Write("policy.toml", "x")
			r.reload()
		}},
		"last pass failed: list the network interfaces": {status: "not keeping", cause: func(r *rig) {
			r.ListError = unix.ENOBUFS
			r.event(r.one)
			r.ListError = nil
		}},
		"to a rival": {status: "failing: pfc, owner", cause: func(r *rig) {
			for range rivalUndos {
				r.undoPFC(r.one)
			}
		}},
		"the lock, which process ": {status: "waiting for the lock", cause: func(r *rig) {
			unlock, _ := r.store.Lock(context.Background(), func() {})
			r.Cleanup(unlock)
			r.event(r.one)
			r.wait(time.Second)
		}},
	} {
		withRig(t, func(r *rig) {
			r.start(twoPorts)
			r.must(!r.checkSays(finding.Service, finding.Warn, ""), "no warning at first")
			c.cause(r)
			r.must(r.checkSays(finding.Service, finding.Warn, words), "check says "+words)
			r.must(
				c.checkOnly || hasFinding(r.service.Snapshot().Findings, finding.Service, finding.Warn, words),
				"so do the metrics",
			)
			r.must(strings.Contains(r.supervisor.status, c.status), "the status says "+c.status)
		})
	}
}

func TestCheckOnAHostWithoutTheService(t *testing.T) {
	withRig(t, func(r *rig) {
		r.NICs, r.RDMAPorts = nil, nil
		r.must(r.checkSays(finding.PortCount, finding.Unknown, "no port was judged"), "nothing judged is unknown")
		r.must(!r.checkSays(finding.Service, finding.Warn, ""), "nothing calls for the service")
		r.Write("policy.toml", twoPorts)
		r.must(r.checkSays(finding.Service, finding.Warn, "is stopped"), "a saved policy does")
		r.Write("run/doubts.json", "{")
		r.must(r.checkSays(finding.State, finding.Unknown, "doubts.json is damaged"), "damage is no pass")
	})
}

func TestCheckSaysWhatHoldsARepair(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(twoPorts)
		r.one.Users = []rdma.User{{Name: "train", PID: 42}}
		r.undoPFC(r.one)
		r.must(r.checkSays("pfc", finding.Fail, "ens1 is in use by train (pid 42)"), "the job is named")
	})
}

func TestLostStateIsRebuilt(t *testing.T) {
	smaller := strings.Replace(twoPorts, "9000", "4200", 1)
	for _, name := range []string{"deferred.json", "doubts.json", "generation.json", "service.json"} {
		empty := func(path string) error { return os.Truncate(path, 0) }
		for _, damage := range []func(string) error{os.Remove, empty} {
			withRig(t, func(r *rig) {
				r.start(twoPorts)
				r.applyNow(smaller, apply.Options{Defer: true})
				r.event(r.one)
				r.Write("policy.toml", smaller+"roce.priority = 4 # still being edited")
				_ = damage(filepath.Join(r.store.Dir, name))
				r.undoPFC(r.one)
				r.wait(time.Minute)
				r.must(r.one.DCB.PFC.Enabled == dcb.SetOf(3), name+": PFC is repaired, to the policy in force")
				deferrals, _, err := r.store.Deferrals()
				r.must(r.one.MTU == 9000 && len(deferrals) == 2 && err == nil, name+": the MTU still waits")
				r.must(r.store.Service().Running, name+": the commands see the service")
			})
		}
	}
}

func TestADeferralThatWasNeverReadHoldsWhatItMightHave(t *testing.T) {
	withRig(t, func(r *rig) {
		r.applyNow(twoPorts, apply.Options{})
		r.Write("run/deferred.json", "{")
		r.start(strings.Replace(twoPorts, "9000", "4200", 1))
		r.undoPFC(r.one)
		r.must(r.one.MTU == 9000 && hasPFC(r.one), "the MTU waits, and later drift is repaired")
	})
}

func TestADeferralEndsForGoodOnceItsChangeIsMade(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(twoPorts)
		r.applyNow(strings.Replace(twoPorts, "9000", "4200", 1), apply.Options{Defer: true})
		r.one.MTU = 4200
		r.event(r.one)
		r.stop()
		r.one.MTU = 1500
		r.startSaved()
		r.must(r.one.MTU == 4200 && r.two.MTU == 9000, "one port has the policy, and the other waits")
	})
}

func TestAPortTooManyIsNotTakenOn(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(twoPorts)
		third := r.AddPort("ens3", "acme", "rdma3")
		r.event(third)
		r.stop()
		r.startSaved()
		r.undoPFC(r.one)
		r.must(hasPFC(r.one) && !hasPFC(third) && third.MTU == 1500, "the first two are kept, after a restart too")
		r.must(
			r.supervisor.status == "keeping 2 ports; failing: ports.count, mtu, trust, dscp, ets, pause, pfc, roce.tos",
			r.supervisor.status,
		)
		r.two.Name = "spare"
		r.event(r.two)
		r.must(hasPFC(third), "it is taken on once there is room")
	})
}

func TestAHeldMarkingIsPublished(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(twoPorts)
		r.one.Users = []rdma.User{{Name: "train", PID: 42}}
		r.Write("policy.toml", twoPorts+"roce = { priority = 4, dscp = 34 }")
		r.reload()
		held := r.store.Service().Held
		r.must(
			len(held) == 1 && held[0].Index == r.one.Index && held[0].Marking.ToS == 106,
			"the busy port has the old marking",
		)
		r.one.Users = nil
		r.wait(recheck)
		r.must(r.store.Service().Held == nil, "and then the new one")
	})
}

func TestADeadLogStopsNoRepair(t *testing.T) {
	withRig(t, func(r *rig) {
		reader, writer := io.Pipe()
		defer func() { _ = reader.Close() }()
		r.logTo = writer
		r.start(twoPorts)
		for range 2 * mostQueued {
			r.service.log.info("filler")
		}
		r.undoPFC(r.one)
		r.must(hasPFC(r.one), "it repairs")
	})
}

func TestTheWatchdogIsFedBetweenWrites(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Intercept = func(_ *hosttest.NIC, _ hosttest.WriteKind, write func()) error {
			if silence := time.Since(r.supervisor.fed); silence > time.Second {
				r.Errorf("it was last fed %s ago", silence)
			}
			time.Sleep(2 * time.Second)
			write()
			return nil
		}
		r.start(twoPorts)
		r.wait(time.Minute)
		r.must(hasPFC(r.two), "all is written")
	})
}

func TestAStopEndsAPassBetweenBundles(t *testing.T) {
	withRig(t, func(r *rig) {
		r.slowPFC = time.Minute
		r.start(twoPorts)
		r.stop()
		r.must(hasPFC(r.one) && r.two.MTU == 1500, "the first port's bundle is whole, and the second port is untouched")
	})
}
