package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/rdma"
)

// A bench has two mlx5 ports that are right for the default policy with an MTU of 9000.
type bench struct {
	*hosttest.Machine
	t        *testing.T
	one, two *hosttest.NIC
}

func newBench(t *testing.T) *bench {
	b := &bench{Machine: hosttest.New(t), t: t}
	b.one, b.two = b.addRightPort(1), b.addRightPort(2)
	return b
}

func (b *bench) addRightPort(n int) *hosttest.NIC {
	nic := b.AddPort(fmt.Sprint("ens", n), "mlx5_core", fmt.Sprint("rdma", n))
	nic.MTU, nic.Pause, nic.DCB.PFC.Enabled = 9000, &host.Pause{}, dcb.SetOf(3)
	nic.DCB.ETS.Schedule = dcb.Schedule{
		ClassOf: [8]dcb.Class{3: 1, 6: 2}, TSA: [8]dcb.TSA{dcb.TSAETS, dcb.TSAETS}, Bandwidth: [8]uint8{50, 50},
	}
	for d := range dcb.DSCP(dcb.NumDSCPs) {
		nic.DCB.Apps = append(nic.DCB.Apps, dcb.DSCPApp(d, map[dcb.DSCP]dcb.Priority{26: 3, 48: 6}[d]))
	}
	b.Write(fmt.Sprintf("sys/kernel/config/rdma_cm/rdma%d/ports/1/default_roce_tos", n), "106")
	return nic
}

func (b *bench) plan(keys string, options plan.Options) *plan.Plan {
	b.t.Helper()
	if !strings.Contains(keys, "match.") {
		keys = "match.name = 'ens*'\n" + keys
	}
	p, err := policy.Parse("policy.toml", []byte("[ports.gpu]\n"+keys))
	if err != nil {
		b.t.Fatal(err)
	}
	return plan.Make(b.Scan(), p, options)
}

func (b *bench) identity(nic *hosttest.NIC) host.Identity {
	h := b.Scan()
	return h.Port(h.Link(nic.Index)).Identity()
}

func busy(b *bench) { b.one.Users = []rdma.User{{Name: "train", PID: 42}} }

func bonded(b *bench) {
	bond := b.AddLink("bond0", host.KindBond)
	bond.MTU = 9000
	for _, nic := range []*hosttest.NIC{b.one, b.two} {
		nic.Master, nic.InService = bond.Index, true
	}
}

func driver(name string) func(*bench) {
	return func(b *bench) { b.one.Driver.Name, b.two.Driver.Name = name, name }
}

func pauseOnly(b *bench) {
	for _, nic := range []*hosttest.NIC{b.one, b.two} {
		nic.Pause, nic.DCB.PFC.Enabled = &host.Pause{RX: true, TX: true}, 0
	}
}

func withBuffers(b *bench) {
	b.one.DCB.Buffers, b.two.DCB.Buffers = &dcb.Buffers{
		Size: [8]uint32{256 << 10},
	}, &dcb.Buffers{
		Size: [8]uint32{256 << 10},
	}
}

func secondIsDown(b *bench) { b.two.InService = false }

func third(b *bench) { b.addRightPort(3).MTU = 1500 }

// withVF gives the first port a VF called ens1v0.
func withVF(b *bench) {
	b.AddPort("ens1v0", "mlx5_core", "rdma9")
	b.Mkdir("sys/class/net/ens1v0/device")
	b.Mkdir("sys/class/net/ens1v0/" + b.one.Driver.Bus)
	if err := os.Symlink(
		"../"+b.one.Driver.Bus,
		filepath.Join(b.Root, "sys/class/net/ens1v0/device/physfn"),
	); err != nil {
		b.t.Fatal(err)
	}
}

var (
	bundleNames = map[setting.Bundle]string{setting.BundleSize: "size", setting.BundleMarking: "marking"}
	causeNames  = map[plan.Cause]string{
		plan.Busy: "busy", plan.LastMember: "last member", plan.WholeBond: "whole bond", plan.Deferred: "deferred",
		plan.BackingOff: "backing off", plan.NoFlowControl: "no flow control", plan.Unrestorable: "unrestorable",
	}
)

// describe gives "refused; ens1 marking busy; ens2 marking": each bundle with steps, and what holds it.
func describe(decision plan.Decision) string {
	var parts []string
	if decision.Refused {
		parts = append(parts, "refused")
	}
	for _, port := range decision.Ports {
		if port.Barred {
			parts = append(parts, port.Diff.Port.Name+" barred")
			continue
		}
		for _, bundle := range setting.Bundles() {
			if len(port.Diff.StepsOf(bundle)) > 0 {
				part := fmt.Sprint(
					port.Diff.Port.Name,
					" ",
					bundleNames[bundle],
					" ",
					causeNames[port.Holds[bundle].Cause],
				)
				parts = append(parts, strings.TrimSpace(part))
			}
		}
	}
	return strings.Join(parts, "; ")
}

type setUp = []func(*bench)

func TestWhatIsHarmful(t *testing.T) {
	const held, free = "ens1 %s busy; ens2 %[1]s", "ens1 %s; ens2 %[1]s"
	for name, c := range map[string]struct {
		setUp        setUp
		keys         string
		want, bundle string
	}{
		"a link reset":     {nil, "pfc = [3, 4]", held, "marking"},
		"a smaller MTU":    {nil, "mtu = 4200", held, "size"},
		"a larger MTU":     {nil, "mtu = 9100", free, "size"},
		"other shares":     {nil, "ets = { 0 = 30, 3 = 70, 6 = 'strict' }", free, "marking"},
		"another trust":    {nil, "trust = 'pcp'\ncnp = false\nets = 'keep'", held, "marking"},
		"another owner":    {nil, "dcbx = 'firmware'", held, "marking"},
		"a DSCP in use":    {nil, "roce.dscp = 24", held, "marking"},
		"an unused DSCP":   {nil, "dscp = { 10 = 1 }", free, "marking"},
		"taking pause off": {setUp{pauseOnly}, "pfc = []\npause = 'off'\nets = 'keep'", held, "marking"},
		"taking PFC off":   {setUp{driver("mlx4_en")}, "pfc = []\ntrust = 'pcp'\nets = 'keep'", held, "marking"},
		"adding PFC":       {setUp{driver("mlx4_en")}, "pfc = [3, 4]\ntrust = 'pcp'\nets = 'keep'", free, "marking"},
		"PFC that turns pause off": {
			setUp{driver("mlx4_en"), pauseOnly}, "pause = 'keep'\ntrust = 'pcp'\nets = 'keep'", held, "marking",
		},
		"another owner, without a reset": {setUp{driver("mlx4_en"), func(b *bench) {
			b.one.DCB.Mode, b.two.DCB.Mode = new(dcb.ModeHost|dcb.ModeCEE), new(dcb.ModeHost|dcb.ModeCEE)
		}}, "trust = 'pcp'\nets = 'keep'", held, "marking"},
		"a smaller lossless buffer":         {setUp{withBuffers}, "buffers.size = { 0 = '128KiB' }", held, "marking"},
		"a larger lossless buffer":          {setUp{withBuffers}, "buffers.size = { 0 = '512KiB' }", free, "marking"},
		"a larger MTU on an unknown driver": {setUp{driver("acme")}, "mtu = 9100", held, "size"},
		"a knob of an unknown driver": {setUp{driver("acme"), func(b *bench) {
			for n := range 2 * 2 * 8 {
				b.Write(fmt.Sprintf("sys/class/net/ens%d/ecn/roce_%cp/enable/%d", 1+n/16, "nr"[n/8%2], n%8), "0")
			}
		}}, "congestion.ecn = true", held, "marking"},
		"rdma_cm's ToS on an unknown driver": {setUp{driver("acme")}, "roce.tos = 104", free, "marking"},
		"a larger MTU on a driver that cannot be identified": {
			setUp{func(b *bench) { b.one.DriverError = unix.EIO }}, "mtu = 9100", held, "size",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			for _, prepare := range append(c.setUp, busy) {
				prepare(b)
			}
			p := b.plan(c.keys, plan.Options{})
			if got, want := describe(
				plan.Decide(p, plan.Observe(p.Diffs), plan.Terms{}),
			), fmt.Sprintf(
				c.want,
				c.bundle,
			); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestWhatMayBeWritten(t *testing.T) {
	const reset, both = "pfc = [3, 4]", "pfc = [3, 4]\nmtu = 9100"
	const withVFs = "roce.dscp = 24\n[ports.vfs]\nmatch.function = 'vf'\nroce.dscp = 24"
	service, command := plan.Terms{IgnoreSwitch: true}, plan.Terms{AllOrNone: true}
	for name, c := range map[string]struct {
		setUp setUp
		keys  string
		terms plan.Terms
		facts plan.Facts
		want  string
	}{
		"idle ports": {
			keys: both, terms: command, want: "ens1 size; ens1 marking; ens2 size; ens2 marking",
		},
		"a job refuses a command": {
			setUp: setUp{busy}, keys: reset, terms: command, want: "refused; ens1 marking busy; ens2 marking",
		},
		"a job holds only its bundle": {
			setUp: setUp{busy}, keys: both, terms: service,
			want: "ens1 size; ens1 marking busy; ens2 size; ens2 marking",
		},
		"--disrupt": {
			setUp: setUp{busy}, keys: reset, terms: plan.Terms{AllOrNone: true, Disrupt: true},
			want: "ens1 marking; ens2 marking",
		},
		"--defer, busy or not": {
			setUp: setUp{busy}, keys: both, terms: plan.Terms{AllOrNone: true, Defer: true},
			want: "ens1 size; ens1 marking deferred; ens2 size; ens2 marking deferred",
		},
		"--defer takes a port's VFs along": {
			setUp: setUp{withVF}, keys: "match.name = 'ens?'\n" + withVFs, terms: plan.Terms{Defer: true},
			want: "ens1 marking deferred; ens1v0 marking deferred; ens2 marking deferred",
		},
		"--defer takes a bond's members along": {
			setUp: setUp{bonded, func(b *bench) { b.two.DCB.PFC.Enabled = dcb.SetOf(3, 4) }},
			keys:  reset + "\nroce.tos = 104", terms: plan.Terms{Defer: true},
			want: "ens1 marking deferred; ens2 marking deferred",
		},

		"a bond with two healthy members": {
			setUp: setUp{bonded}, keys: reset, terms: command, want: "ens1 marking; ens2 marking",
		},
		"a bond's last member": {
			setUp: setUp{bonded, secondIsDown}, keys: reset, terms: command,
			want: "refused; ens1 marking last member; ens2 marking",
		},
		"a bond's last member at boot": {
			setUp: setUp{bonded, secondIsDown}, keys: reset, terms: plan.Terms{Booting: true},
			want: "ens1 marking; ens2 marking",
		},
		"a reset of a whole bond": {
			setUp: setUp{bonded, driver("acme"), busy}, keys: "mtu = 9100",
			want: "ens1 size whole bond; ens2 size whole bond",
		},
		"a job on another member of the bond": {
			setUp: setUp{bonded, busy}, keys: "mtu = 4200", want: "ens1 size busy; ens2 size busy",
		},
		"half a bond": {
			setUp: setUp{bonded}, keys: "match.name = 'ens1'\nmtu = 9100\n[waive]\nmtu = 'no waiver allows it'",
			terms: command,
			want:  "refused; ens1 barred",
		},
		"groups that disagree on a bond": {
			setUp: setUp{bonded}, keys: "match.name = 'ens1'\nmtu = 9100\n[ports.b]\nmatch.name = 'ens2'\nmtu = 9000",
			want: "ens1 barred; ens2 barred",
		},

		"too many ports for a command": {
			setUp: setUp{third}, keys: "count = 2", terms: command,
			want: "refused; ens1 barred; ens2 barred; ens3 barred",
		},
		"too many ports, waived": {
			setUp: setUp{third}, keys: "count = 2\nmtu = 9000\n[waive]\n'ports.count' = 'a spare'", terms: command,
			want: "ens3 size",
		},
		"too few ports for a command": {
			keys: "count = 3\nmtu = 9100", terms: command, want: "refused; ens1 size; ens2 size",
		},
		"too few for the service": {keys: "count = 3\nmtu = 9100", terms: service, want: "ens1 size; ens2 size"},
		"a port in two groups": {
			keys: "match.name = 'ens*'\n[ports.b]\nmatch.name = 'ens2'", terms: command, want: "refused",
		},
		"a port that cannot, for a command": {
			setUp: setUp{func(b *bench) { b.two.MaxMTU = 9000 }}, keys: "mtu = 9100", terms: command,
			want: "refused; ens1 size; ens2 barred",
		},
		"a port that cannot, for the service": {
			setUp: setUp{func(b *bench) { b.two.MaxMTU = 9000 }}, keys: "mtu = 9100", terms: service,
			want: "ens1 size; ens2 barred",
		},
		"a missing VLAN, for a command": {
			keys: "mtu = 9100\nroce.vlan = 7", terms: command, want: "refused; ens1 size; ens2 size",
		},
		"a missing VLAN, for the service": {
			keys: "mtu = 9100\nroce.vlan = 7", terms: service, want: "ens1 size; ens2 size",
		},

		"the switch refuses a command": {terms: command, facts: plan.Facts{SwitchContradicts: true}, want: "refused"},
		"--ignore-switch": {
			terms: plan.Terms{AllOrNone: true, IgnoreSwitch: true}, facts: plan.Facts{SwitchContradicts: true},
		},
		"the service would undo it": {terms: command, facts: plan.Facts{ServiceWouldUndo: true}, want: "refused"},

		"pause stays where PFC is waived": {
			setUp: setUp{pauseOnly, func(b *bench) { b.one.DCB.PFC.Classes, b.two.DCB.PFC.Classes = 1, 1 }},
			keys:  "pfc = [3, 6]\n[waive]\npfc = 'one class only'", terms: command,
		},
		"PFC stays where pause is waived": {
			setUp: setUp{func(b *bench) { b.one.Pause = nil }},
			keys:  "pfc = []\npause = 'on'\nets = 'keep'\n[waive]\npause = 'no control'", terms: command,
			want: "refused; ens1 marking no flow control; ens2 marking",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			for _, prepare := range c.setUp {
				prepare(b)
			}
			p := b.plan(c.keys, plan.Options{})
			c.facts.Uses = plan.Observe(p.Diffs).Uses
			if got := describe(plan.Decide(p, c.facts, c.terms)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnOverfullGroupKeepsThePortsThatItHad(t *testing.T) {
	b := newBench(t)
	decide := func(keys string, kept []host.Identity) plan.Decision {
		p := b.plan(keys+"\nmtu = 9100", plan.Options{})
		return plan.Decide(p, plan.Observe(p.Diffs), plan.Terms{Kept: kept})
	}
	kept := decide("count = 2", nil).Kept
	third(b)
	for keys, want := range map[string]string{
		"count = 2": "ens1 size; ens2 size; ens3 barred",
		"count = 1": "ens1 barred; ens2 barred; ens3 barred",
		"count = 3": "ens1 size; ens2 size; ens3 size",
	} {
		if got := describe(decide(keys, kept)); got != want {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
	if again := decide("count = 2", kept).Kept; !slices.Equal(again, kept) {
		t.Errorf("it goes on to keep %v, not %v", again, kept)
	}
}

func TestTermsOfOnePort(t *testing.T) {
	b := newBench(t)
	busy(b)
	one := b.identity(b.one)
	for name, c := range map[string]struct {
		keys  string
		terms plan.Terms
		want  string
	}{
		"a harmless step is taken back under a job": {
			"mtu = 4200", plan.Terms{Reverses: []host.Identity{one}}, "ens1 size",
		},
		"but not by a link reset": {
			"pfc = [3, 4]", plan.Terms{Reverses: []host.Identity{one}}, "ens1 marking busy",
		},
		"a failed write holds its bundle alone": {
			"mtu = 9100\nroce.tos = 104\nets = { 0 = 30, 3 = 70, 6 = 'strict' }",
			plan.Terms{BackingOff: map[host.Identity][]finding.ID{one: {"roce.tos"}}},
			"ens1 size; ens1 marking backing off",
		},
	} {
		p := b.plan("match.name = 'ens1'\n"+c.keys, plan.Options{})
		if got := describe(plan.Decide(p, plan.Observe(p.Diffs), c.terms)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABundleThatCannotBeRestoredWholeWaits(t *testing.T) {
	b := newBench(t)
	b.RDMAPorts = nil
	h := b.Scan()
	saved := setting.State{"pfc": []byte("16"), "roce.tos": []byte("0"), "mtu": []byte(`{"port":9100,"carrier":9100}`)}
	p := &plan.Plan{Diffs: []*setting.Diff{setting.Compare(h.Ports()[0], setting.Goal{Saved: saved}, nil)}}
	if got := describe(
		plan.Decide(p, plan.Facts{}, plan.Terms{AllOrNone: true}),
	); got != "ens1 size; ens1 marking unrestorable" {
		t.Errorf("a rollback gives %q", got)
	}
	if got := describe(plan.Decide(p, plan.Facts{}, plan.Terms{Partial: true})); got != "ens1 size; ens1 marking" {
		t.Errorf("mending half a bundle gives %q", got)
	}
}

func TestAHoldOffersOnlyWhatCanWork(t *testing.T) {
	for name, c := range map[string]struct {
		setUp        setUp
		keys         string
		id           finding.ID
		message, fix string
	}{
		"busy": {
			setUp{busy}, "pfc = [3, 4]", "pfc", "ens1 is in use by train (pid 42)",
			"LATER when the port is idle; or NOW",
		},
		"held along": {
			setUp{busy}, "pfc = [3, 4]\nroce.tos = 104", "roce.tos", "held along with pfc",
			"LATER when the port is idle; or NOW",
		},
		"last member": {
			setUp{bonded, secondIsDown}, "pfc = [3, 4]", "pfc", "without a healthy member",
			"LATER when bond0 has another healthy member; or NOW",
		},
		"whole bond": {setUp{bonded, driver("acme")}, "mtu = 9100", "mtu", "without a healthy member", "NOW"},
	} {
		b := newBench(t)
		for _, prepare := range c.setUp {
			prepare(b)
		}
		p := b.plan(c.keys, plan.Options{})
		port := plan.Decide(p, plan.Observe(p.Diffs), plan.Terms{}).Ports[0]
		port.Explain(plan.Advice{Later: "LATER", Now: "NOW"})
		v := verdictOf(port.Diff, c.id)
		if v.Status != finding.Fail || !strings.Contains(v.Message, c.message) || v.Fix != c.fix {
			t.Errorf("%s: got %+v", name, v.Finding)
		}
	}
}

func verdictOf(d *setting.Diff, id finding.ID) setting.Verdict {
	return d.Verdicts[slices.IndexFunc(d.Verdicts, func(v setting.Verdict) bool { return v.ID == id })]
}
