package setting_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/policy"
)

const (
	mlx5, mlx4, ice, bnxt = "mlx5_core", "mlx4_en", "ice", "bnxt_en"
	hns3, qede, ionic     = "hns3", "qede", "ionic"
	unknownDriver         = "acme"
)

// A fixture is a machine with one port, eth0, whose RDMA device is roce0.
type fixture struct {
	*testing.T
	*hosttest.Machine
	nic *hosttest.NIC
}

// A setUp changes a fixture before the test looks at it.
type setUp func(*fixture)

func newFixture(t *testing.T, driver string, given ...setUp) *fixture {
	f := &fixture{T: t, Machine: hosttest.New(t)}
	f.nic = f.AddPort("eth0", driver, "roce0")
	f.nic.AddReplaces = driver == mlx5 || driver == hns3
	for _, change := range given {
		change(f)
	}
	return f
}

func (f *fixture) port() *host.Port { return f.Scan().Ports()[0] }

// goal returns the goal of a group with these keys, which semicolons separate.
func (f *fixture) goal(keys string) setting.Goal {
	f.Helper()
	source := "[ports.test]\nmatch.name = 'eth0'\n" + strings.ReplaceAll(keys, ";", "\n")
	p, err := policy.Parse("policy.toml", []byte(source))
	if err != nil {
		f.Fatal(err)
	}
	return setting.Goal{Group: p.Groups[0]}
}

func (f *fixture) compare(keys string) *setting.Diff {
	return setting.Compare(f.port(), f.goal(keys), nil)
}

func (f *fixture) run(d *setting.Diff) {
	f.Helper()
	for _, step := range d.Steps {
		if err := step.Run(); err != nil {
			f.Fatalf("%s: %v", describeStep(step), err)
		}
	}
}

func (f *fixture) expect(what string, want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func describeStep(s setting.Step) string {
	line := fmt.Sprintf("%s: %s → %s", s.Setting, s.From, s.To)
	if s.Disruptive() {
		line += " [" + strings.Join(s.Harms, "; ") + "]"
	}
	if s.Resets > 1 {
		line += fmt.Sprintf(" %d resets", s.Resets)
	}
	if s.NoUndo != "" {
		line += " for good"
	}
	return line
}

func describeSteps(steps []setting.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, describeStep(step))
	}
	return lines
}

func (f *fixture) verdict(d *setting.Diff, id finding.ID) setting.Verdict {
	f.Helper()
	i := slices.IndexFunc(d.Verdicts, func(v setting.Verdict) bool { return v.ID == id })
	if i < 0 {
		f.Fatalf("there is no verdict on %s in %+v", id, d.Verdicts)
	}
	return d.Verdicts[i]
}

func given(changes ...setUp) []setUp { return changes }

// applied brings the port to the policy with these keys.
func applied(keys string) setUp { return func(f *fixture) { f.run(f.compare(keys)) } }

func file(path, content string) setUp { return func(f *fixture) { f.Write(path, content) } }

func mode(m dcb.Mode) setUp { return func(f *fixture) { f.nic.DCB.Mode = &m } }

func classes(n uint8) setUp { return func(f *fixture) { f.nic.DCB.ETS.Classes = n } }

func pfcOn(priorities ...dcb.Priority) setUp {
	return func(f *fixture) { f.nic.DCB.PFC.Enabled = dcb.SetOf(priorities...) }
}

func dscpEntry(d dcb.DSCP, priority dcb.Priority) setUp {
	return func(f *fixture) { f.nic.DCB.Apps = append(f.nic.DCB.Apps, dcb.DSCPApp(d, priority)) }
}

func gid(kind string) setUp { return func(f *fixture) { f.AddGID("roce0", 0, "fe80::1", kind, f.nic) } }

func ipoib(canConnect bool) setUp {
	return func(f *fixture) {
		f.nic.IPoIB, f.nic.MTU, f.nic.Address = true, 2044, make([]byte, 20)
		if canConnect {
			f.nic.Address[0] = 0x80
		}
		f.Write("sys/class/net/eth0/mode", "datagram")
	}
}

func pauseOn(f *fixture)       { f.nic.Pause = &host.Pause{RX: true, TX: true} }
func noPause(f *fixture)       { f.nic.Pause = nil }
func noDCB(f *fixture)         { f.nic.DCB = nil }
func blankETS(f *fixture)      { f.nic.DCB.ETS.Schedule = dcb.Schedule{} }
func firmwareAgent(f *fixture) { f.nic.Flags = map[string]bool{"fw-lldp-agent": true} }
func rateLimits(f *fixture)    { f.nic.DCB.MaxRate = &dcb.MaxRate{} }
func inBond(f *fixture)        { f.nic.Master = f.AddLink("bond0", host.KindBond).Index }

func buffers(f *fixture) {
	f.nic.DCB.Buffers = &dcb.Buffers{Size: [8]uint32{256 << 10}, Total: 512 << 10}
}

func vlan100(f *fixture) {
	vlan := f.AddLink("eth0.100", host.KindVLAN)
	vlan.Parent, vlan.VLAN, vlan.MTU = f.nic.Index, 100, f.nic.MTU
}

func cnpKnobs(f *fixture) {
	f.Write("sys/kernel/debug/mlx5/"+f.nic.Driver.Bus+"/cc_params/np_cnp_dscp", "40")
	f.Write("sys/kernel/debug/mlx5/"+f.nic.Driver.Bus+"/cc_params/np_cnp_prio", "5")
}

func ecnKnobs(f *fixture) {
	for priority := range dcb.NumPriorities {
		f.Write(fmt.Sprint("sys/class/net/eth0/ecn/roce_np/enable/", priority), "0")
		f.Write(fmt.Sprint("sys/class/net/eth0/ecn/roce_rp/enable/", priority), "0")
	}
}
