package setting

import (
	"errors"
	"io/fs"
	"strconv"

	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/rdma"
)

const keyTrafficClass key[override] = "roce.traffic_class"

// An override is the ToS that NVIDIA's own driver forces on every queue pair, whatever programs ask for.
type override struct {
	Set bool     `json:"set"`
	ToS rdma.ToS `json:"tos"`
}

func trafficClassSetting() definition {
	return &setting[override]{
		key: keyTrafficClass,
		traits: traits{
			name: "the traffic_class override", policy: "roce.traffic_class", scope: onPF | onVF,
			asked: func(g *policy.Group) bool { return usesV2(g) && !g.RoCE.KeepTrafficClass }, needed: never, owner: deviceOf,
		},
		read: func(port *host.Port) (o override, err error) {
			if err = fs.ErrNotExist; port.RDMA != nil {
				o.ToS, o.Set, err = port.Host.Kernel.Files.TrafficClass(port.RDMA.Port)
			}
			if errors.Is(err, fs.ErrNotExist) {
				err = unsupported("only NVIDIA's own driver has the traffic_class override")
			}
			return o, err
		},
		show: func(o override) string {
			if !o.Set {
				return "unset"
			}
			return strconv.Itoa(int(o.ToS))
		},
		want: func(p *planner, _ override) (override, error) { return override{true, p.group.RoCE.ToS}, nil },
		change: func(p *planner, _, want override) error {
			keyTrafficClass.step(p, want, Step{Harms: []string{"re-marks live queue pairs"}, write: func() error {
				if !want.Set {
					return p.Host.Kernel.Files.ClearTrafficClass(p.RDMA.Port)
				}
				return p.Host.Kernel.Files.SetTrafficClass(p.RDMA.Port, want.ToS)
			}})
			return nil
		},
		adopt: func(_ *planner, have override, g *policy.Group) {
			g.RoCE.KeepTrafficClass = have != override{true, g.RoCE.ToS}
		},
	}
}
