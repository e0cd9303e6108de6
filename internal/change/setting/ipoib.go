package setting

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

const (
	keyIPoIBMode  key[rdma.IPoIBMode] = "ipoib.mode"
	keyIPoIBPeers key[ipoibReach]     = "ipoib.peers"

	connectedMTU = 65520 // what the driver sets on entering connected mode
	ipoibHeader  = 4
)

// ipoibModeSetting is whether IPoIB runs in datagram or in connected mode.
var ipoibModeSetting = &setting[rdma.IPoIBMode]{
	key:    keyIPoIBMode,
	traits: traits{name: "the IPoIB mode", policyKey: "ipoib.mode", scope: onIPoIB, bundle: BundleSize},
	read:   readIPoIBMode,
	show:   func(mode rdma.IPoIBMode) string { return string(mode) },
	want: func(p *planner, have rdma.IPoIBMode) (rdma.IPoIBMode, error) {
		if p.group.IPoIB == rdma.Connected && !rdma.CanConnect(p.Address) {
			return have, refuse("%s has datagram mode only: "+
				"connected mode is optional, and this adapter, as it is set up, lacks it", p.Name).
				fix(`set ipoib.mode = "datagram" and mtu = %d or less`, datagramLimit(p.Port))
		}
		return p.group.IPoIB, nil
	},
	change: changeIPoIBMode,
	adopt:  func(_ *planner, have rdma.IPoIBMode, g *policy.Group) { g.IPoIB = have },
}

func readIPoIBMode(port *host.Port) (rdma.IPoIBMode, error) {
	return port.Host.Kernel.Files.IPoIBMode(port.Name)
}

func changeIPoIBMode(p *planner, _, want rdma.IPoIBMode) error {
	keyIPoIBMode.step(p, want, Step{Harms: []string{"drops IPoIB's paths"}, NeedsReplan: true, write: func() error {
		if err := p.Host.Kernel.Files.SetIPoIBMode(p.Name, want); err != nil {
			return err
		}
		return p.RefreshLinks()
	}})
	// The driver moves the MTU to suit the mode.
	mtu := keyMTU.orZero(p)
	mtu.Port = min(mtu.Port, datagramLimit(p.Port))
	if want == rdma.Connected {
		mtu.Port = connectedMTU
	}
	if p.Bond == nil {
		mtu.Carrier = mtu.Port
	}
	keyMTU.becomes(p, mtu)
	return nil
}

// datagramLimit returns the largest MTU that the port allows in datagram mode.
// The broadcast group, which the kernel does not show, may allow less.
func datagramLimit(port *host.Port) int {
	return int(cmp.Or(activeMTU(port), rdma.MaxMTU)) - ipoibHeader
}

// ipoibReach is how large a packet gets to whom.
type ipoibReach struct {
	connected bool
	mtu       int
	datagram  int      // the MTU for multicast, and for peers without connected mode
	fallBack  []string // peers without connected mode
}

func (r ipoibReach) String() string {
	if !r.connected {
		return fmt.Sprintf("%d to all", r.mtu)
	}
	limits := fmt.Sprintf("%d to connected peers, at most %d for multicast and other peers", r.mtu, r.datagram)
	if r.fallBack == nil {
		return limits
	}
	const named = 8
	peers := strings.Join(r.fallBack[:min(named, len(r.fallBack))], ", ")
	if len(r.fallBack) > named {
		peers += ", and " + text.Count(len(r.fallBack)-named, "other")
	}
	return limits + ": " + peers
}

// ipoibPeersSetting has no writes. It warns of peers that a port in connected mode reaches only with a smaller MTU.
var ipoibPeersSetting = &setting[ipoibReach]{
	key: keyIPoIBPeers,
	traits: traits{
		name: "the neighbour table", policyKey: "ipoib.mode", scope: onIPoIB, needed: never,
		asked: func(g *policy.Group) bool { return g.IPoIB == rdma.Connected },
	},
	read: readIPoIBReach,
	show: ipoibReach.String,
	want: func(_ *planner, have ipoibReach) (ipoibReach, error) { return have, nil },
	remark: func(_ *planner, have ipoibReach, v *Verdict) {
		if have.fallBack != nil && have.mtu > have.datagram {
			v.warn("some peers lack connected mode, so the MTU is "+v.Got,
				`set ipoib.mode = "connected" on those peers, or "datagram" everywhere`)
		}
	},
}

func readIPoIBReach(port *host.Port) (ipoibReach, error) {
	mode, err := readIPoIBMode(port)
	reach := ipoibReach{connected: mode == rdma.Connected, mtu: port.MTU}
	if err != nil || !reach.connected {
		return reach, err
	}
	reach.datagram = min(datagramLimit(port), port.MTU)
	neighbours, err := port.Host.Kernel.Links.Neighbours(port.Carrier().Index)
	for _, peer := range neighbours {
		if !rdma.CanConnect(peer.Address) {
			reach.fallBack = append(reach.fallBack, peer.IP.String())
		}
	}
	return reach, err
}
