// Package neighbor has all of LLDP above its decoding. It listens for a command or for the service, and translates
// what a switch advertises into the fabric's model: from a capture, heard live, or as a NIC's firmware reports it.
package neighbor

import (
	"cmp"
	"errors"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/fabric"
)

// Dialect reads pcap and pcapng files. Their lines are packet numbers.
func Dialect() *fabric.Dialect {
	return &fabric.Dialect{Name: "lldp", Binary: true, Recognize: recognize, Read: read}
}

func recognize(content string) bool { return lldp.IsCapture([]byte(content[:min(len(content), 12)])) }

func read(content string) (*fabric.Switch, error) {
	speakers, err := lldp.ReadCapture(strings.NewReader(content))
	sw := &fabric.Switch{}
	switch {
	case errors.Is(err, lldp.ErrCutShort) && speakers != nil:
		sw.Warn(0, "%v", err)
	case err != nil:
		return nil, err
	case len(speakers) == 0:
		return nil, errors.New("the capture has no LLDP frame; switches send one every 30 s, so capture for longer")
	}
	// The capturing host speaks too, but seldom DCBX.
	all, withDCBX := map[string]bool{}, map[string]bool{}
	for _, speaker := range speakers {
		port := Port(&speaker.Neighbor, fabric.Line(speaker.Packet))
		sw.Ports = append(sw.Ports, port)
		all[speaker.SystemName] = true
		if port.PFC.Known() {
			withDCBX[speaker.SystemName] = true
		}
	}
	sw.Hostname = cmp.Or(only(withDCBX), only(all))
	return sw, nil
}

// only gives the name if there is just one, and otherwise the empty string.
func only(names map[string]bool) string {
	for name := range names {
		if len(names) == 1 {
			return name
		}
	}
	return ""
}

// Port is what a neighbour says of its port. LLDP never states trust or ECN.
func Port(n *lldp.Neighbor, line fabric.Line) *fabric.Port {
	port := FromPeer(Peer(n), line)
	port.Name = n.PortID.Value
	if n.PortID.Kind == lldp.MACAddress && n.PortDescription != "" {
		port.Aliases = []string{n.PortDescription} // lldpd puts the interface's name there
	}
	if n.MaxFrameSize != nil && *n.MaxFrameSize != 0 {
		port.MTU = fabric.State(fabric.UnsureMTU(int(*n.MaxFrameSize)), line)
	}
	return port
}

// Peer is a neighbour's DCBX, as the kernel would report it.
func Peer(n *lldp.Neighbor) dcb.Peer {
	dcbx := n.DCBX()
	peer := dcb.Peer{ETS: dcbx.ETS, Apps: dcbx.Apps}
	if dcbx.PFC != nil {
		peer.PFC = &dcbx.PFC.PFC
	}
	return peer
}

// FromPeer is the nameless port that advertises these tables.
func FromPeer(peer dcb.Peer, line fabric.Line) *fabric.Port {
	port := &fabric.Port{Line: line}
	if peer.PFC != nil {
		port.PFC = fabric.State(peer.PFC.Enabled, line)
	}
	if peer.ETS != nil {
		port.QueueOf, port.Queues = schedule(peer.ETS.Schedule, line)
	}
	for _, app := range peer.Apps {
		if app.Selector == dcb.SelectDSCP && app.Protocol < dcb.NumDSCPs {
			if port.DSCP == nil {
				port.DSCP = new(fabric.DSCPMap)
			}
			port.DSCP[app.Protocol] = fabric.State(fabric.Class(app.Priority), line)
		}
	}
	return port
}

func schedule(ets dcb.Schedule, line fabric.Line) (*fabric.QueueMap, *fabric.Queues) {
	queueOf, queues := new(fabric.QueueMap), new(fabric.Queues)
	for p, class := range ets.ClassOf {
		if class < dcb.NumClasses {
			queueOf[p] = fabric.State(fabric.Queue(class), line)
		}
	}
	for class, algorithm := range ets.TSA {
		switch algorithm {
		case dcb.TSAStrict:
			queues[class].Share = fabric.State(fabric.Share{Strict: true}, line)
		case dcb.TSAETS:
			queues[class].Share = fabric.State(fabric.Share{Weight: uint16(ets.Bandwidth[class])}, line)
		}
	}
	return queueOf, queues
}
