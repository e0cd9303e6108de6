package release

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/change/apply"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/hosttest"
	"github.com/roce-host/roce-host/internal/policy"
)

const smallerMTU = "[ports.gpu]\nmatch.driver = \"mlx5_core\"\nmtu = 4200\n"

// upgraded gives the host on which the files were written, with some of them in its store.
func upgraded(t *testing.T, files ...string) (*hosttest.Machine, []*hosttest.NIC, *state.Store) {
	m := hosttest.New(t)
	for _, name := range []string{"wire0", "wire1", "mgmt0"} {
		m.AddLink(name, "")
	}
	var nics []*hosttest.NIC
	for i, driver := range []string{"mlx5_core", "mlx5_core", "bnxt_en"} {
		nic := m.AddPort(fmt.Sprintf("ens%df0np0", i+1), driver, fmt.Sprint("rxe", i))
		nic.Driver.Bus = fmt.Sprintf("0000:%02d:00.0", i+1)
		nic.PermanentMAC = net.HardwareAddr{2, 0x11, 0, byte(i + 1), 0, 0}
		nic.MTU = 9100
		nic.DCB.MaxRate = &dcb.MaxRate{10_000_000}
		nic.DCB.Buffers = &dcb.Buffers{}
		nics = append(nics, nic)
	}
	vlan := m.AddLink("v100", host.KindVLAN)
	vlan.Parent, vlan.VLAN, vlan.Egress = nics[2].Index, 100, host.EgressMap{2: 3}
	store := &state.Store{Dir: t.TempDir(), PolicyPath: filepath.Join(t.TempDir(), "policy.toml")}
	for _, name := range files {
		content, err := os.ReadFile(folder + name)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(store.Dir, name), content, 0o644))
	}
	return m, append(nics, vlan), store
}

func rollBack(t *testing.T, m *hosttest.Machine, store *state.Store) {
	t.Helper()
	o, err := apply.Rollback(t.Context(), store, m.Kernel(), apply.Options{})
	if err != nil || o.Result != apply.Done {
		t.Fatalf("got %+v, %v", o, err)
	}
}

func TestTheUndoRecordIsRestored(t *testing.T) {
	m, nics, store := upgraded(t, "undo.json")
	rollBack(t, m, store)
	mlx5, bnxt := nics[0].DCB, nics[2]
	equal(t, dcb.SetOf(3), mlx5.PFC.Enabled)
	equal(t, 7, mlx5.PFC.Delay)
	equal(t, dcb.MaxRate{}, *mlx5.MaxRate)
	equal(t, 262016, mlx5.Buffers.Size[1])
	equal(t, 64, len(mlx5.Apps))
	equal(t, 1500, bnxt.MTU)
	equal(t, 0, len(nics[3].Egress))

	saved, err := store.SavedPolicy()
	must(t, err)
	equal(t, smallerMTU, string(saved))
	deferrals, _, err := store.Deferrals()
	must(t, err)
	equal(t, 2, len(deferrals))
}

func TestTheRecordOfAKilledApplyIsRestored(t *testing.T) {
	m, nics, store := upgraded(t, "undo.json", "undo-unfinished.json")
	rollBack(t, m, store)
	equal(t, []int{9000, 9000, 9100}, []int{nics[0].MTU, nics[1].MTU, nics[2].MTU})
}

func TestTheDeferralHoldsEveryDisruptiveDifference(t *testing.T) {
	m, _, store := upgraded(t, "deferred.json")
	deferrals, _, err := store.Deferrals()
	must(t, err)
	p, err := policy.Parse("policy.toml", []byte(smallerMTU))
	must(t, err)
	planned := plan.Make(m.Scan(), p, plan.Options{Deferrals: deferrals})
	equal(t, 2, len(planned.Diffs))
	for _, d := range planned.Diffs {
		equal(t, 0, len(d.Steps))
		equal(t, `{"port":9100,"carrier":9100}`, string(d.InForce["mtu"]))
	}
	equal(t, false, finding.Any(plan.Findings(p, planned.AllVerdicts(), ""), finding.Fail))
}

func TestTheOtherStateFilesOpen(t *testing.T) {
	m, _, store := upgraded(t, "doubts.json", "generation.json", "service.json")
	doubts, _, err := store.Doubts()
	must(t, err)
	equal(t, "a write failed, so the NIC may not have it", doubts[m.Scan().Ports()[2].Identity()]["dscp"])
	generation, _, err := store.Generation()
	must(t, err)
	equal(t, 4, generation)
	// The upgrade has ended that service, so its successor knows that this is no boot.
	equal(t, state.Service{HasRun: true}, store.Service())
}
