package sonic

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
)

// switching is the VLAN membership of a port or a channel.
type switching struct {
	mode   fabric.Fact[fabric.Mode]
	tagged fabric.Fact[*fabric.VLANSet]
}

// readLinks gives each port its MTU and VLANs, or those of its channel.
func (r *reader) readLinks() {
	channels, vlans := r.channels(), r.switching()
	for _, port := range r.sw.Ports {
		e := r.table(tablePort).Get(port.Name)
		whole := e.get("lanes").line != 0 // as opposed to a patch of some fields
		if alias := e.get("alias").value; alias != "" && alias != port.Name {
			port.Aliases = []string{alias}
		}
		status := e.get("admin_status")
		port.Shutdown = strings.EqualFold(status.value, "down") || whole && status.line == 0
		if speed := e.get("speed"); speed.line != 0 {
			port.Speed, _ = fabric.ParseSpeed(speed.value)
		}
		holder, mtu := port.Name, e.get("mtu")
		if port.Channel = channels[port.Name]; port.Channel != "" {
			holder, e = port.Channel, r.table(tableChannel).Get(port.Channel)
			if own := e.get("mtu"); own.line != 0 {
				mtu = own
			}
		}
		if n, ok := number(mtu.value, 1<<16); ok {
			port.MTU = fabric.State(fabric.Framing{}.MTU(n), mtu.line)
		} else if mtu.line != 0 {
			r.notUnderstood(mtu)
			port.MTU.Line = mtu.line
		} else if whole {
			port.MTU = fabric.Assume(fabric.Framing{}.MTU(defaultMTU), 0)
		}
		if s := vlans.Get(holder); s != nil {
			port.Mode, port.Tagged = s.mode, s.tagged
		} else if whole {
			port.Mode = fabric.Assume(fabric.Routed, 0)
		}
	}
}

// channels has each member's channel.
func (r *reader) channels() map[string]string {
	channelOf := map[string]string{}
	for _, e := range r.db.tables[tableChannel] {
		for _, member := range items(e.get("members").value + "," + e.get("members@").value) {
			channelOf[member] = e.key
		}
	}
	for _, e := range r.db.tables[tableChannelMember] {
		channel, member, _ := strings.Cut(e.key, "|")
		channelOf[member] = channel
	}
	return channelOf
}

func (r *reader) switching() *fabric.Table[switching] {
	all := new(fabric.Table[switching])
	join := func(name string, mode fabric.Mode, vlan string, line fabric.Line) {
		if r.ports.Get(name) == nil && r.table(tableChannel).Get(name) == nil && all.Len() > fabric.MaxPorts {
			return
		}
		s := all.Open(name)
		if !s.mode.Known() || mode == fabric.Trunk && s.mode.Value != mode {
			s.mode, s.tagged = fabric.State(mode, line), fabric.State[*fabric.VLANSet](nil, line)
		}
		if id, ok := number(vlan, fabric.MaxVLAN); ok && mode == fabric.Trunk {
			if s.tagged.Value == nil {
				s.tagged.Value = new(fabric.VLANSet)
			}
			s.tagged.Value.Set(id, id, true)
		}
	}
	for _, e := range r.db.tables[tableVLANMember] {
		vlan, name, _ := strings.Cut(e.key, "|")
		mode := fabric.Access
		if strings.EqualFold(e.get("tagging_mode").value, "tagged") {
			mode = fabric.Trunk
		}
		join(name, mode, strings.TrimPrefix(vlan, "Vlan"), e.line)
	}
	for _, e := range r.db.tables[tableSubinterface] {
		if name, vlan, _ := strings.Cut(e.key, "."); !strings.Contains(vlan, "|") {
			if own := e.get("vlan"); own.line != 0 {
				vlan = own.value
			}
			join(longName(name), fabric.Trunk, vlan, e.line)
		}
	}
	for _, table := range []string{tableRouted, tableChannelRouted} {
		for _, e := range r.db.tables[table] {
			name, _, _ := strings.Cut(e.key, "|")
			join(name, fabric.Routed, "", e.line)
		}
	}
	return all
}

// longName undoes the short form in a subinterface's name: Eth0.10, Po1.10.
func longName(name string) string {
	if long, ok := portName(name); ok {
		return long
	}
	if rest, short := strings.CutPrefix(name, "Po"); short && !strings.HasPrefix(name, "PortChannel") {
		return "PortChannel" + rest
	}
	return name
}
