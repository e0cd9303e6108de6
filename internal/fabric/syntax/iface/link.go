package iface

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Link is an interface's settings below QoS.
type Link struct {
	cli.InterfaceName
	Line     fabric.Line
	Channel  string
	Shutdown bool
	Speed    fabric.Speed
	MTU      fabric.Fact[int]
	Mode     fabric.Fact[fabric.Mode]
	Tagged   fabric.Fact[*fabric.VLANSet]
	Native   fabric.Fact[int]
	// Terminated has the VLANs of its subinterfaces, which arrive tagged in any mode.
	Terminated        fabric.Fact[*fabric.VLANSet]
	Receive, Transmit fabric.Fact[bool] // link-level pause frames
	Doubts            Doubts
}

// EveryVLAN is the list that "all" stands for.
func EveryVLAN() []cli.Span { return []cli.Span{{First: 1, Last: fabric.MaxVLAN}} }

// OneVLAN is a list of one.
func OneVLAN(id int) []cli.Span { return []cli.Span{{First: id, Last: id}} }

// ChangeVLANs adds VLANs to an interface's own set, or removes them.
func ChangeVLANs(set *fabric.Fact[*fabric.VLANSet], spans []cli.Span, member bool, l *cli.Line) {
	if !l.Spend(len(spans)) {
		return
	}
	if set.Value == nil {
		set.Value = new(fabric.VLANSet)
	}
	for _, span := range spans {
		set.Value.Set(span.First, span.Last, member)
	}
	*set = Stated(set.Value, l)
}

// Tag changes the tagged VLANs of the selected interfaces.
func (f *File[Q]) Tag(spans []cli.Span, member bool, l *cli.Line) {
	for _, i := range f.Each(l) {
		ChangeVLANs(&i.Tagged, spans, member, l)
	}
}

// SetTagged takes <vlans>, which it adds. Negated without them, it removes all.
func (f *File[Q]) SetTagged(l *cli.Line) {
	spans := l.Args[0].Spans
	if spans == nil {
		spans = EveryVLAN()
	}
	f.Tag(spans, !l.No, l)
}

// SetNative takes the <n> of the untagged VLAN.
func (f *File[Q]) SetNative(l *cli.Line) {
	for _, i := range f.Each(l) {
		i.Native = Setting(l.Args[0].N, l)
	}
}

// Terminate takes the <vlans> of a subinterface.
func (f *File[Q]) Terminate(l *cli.Line) {
	for _, i := range f.Each(l) {
		if name, _, sub := strings.Cut(i.Name, "."); sub {
			if parent, ok := f.Kinds.One(name); ok {
				ChangeVLANs(&f.Open(parent, l).Terminated, l.Args[0].Spans, !l.No, l)
			}
		}
	}
}

// SetMode sets the mode of the selected interfaces.
func (f *File[Q]) SetMode(mode fabric.Mode, l *cli.Line) {
	for _, i := range f.Each(l) {
		i.Mode = Stated(mode, l)
	}
}

// SetSwitched follows "switchport" or "portswitch", and their negations.
func (f *File[Q]) SetSwitched(l *cli.Line) {
	for _, i := range f.Each(l) {
		if l.No {
			i.Mode, i.Tagged = Stated(fabric.Routed, l), fabric.Fact[*fabric.VLANSet]{}
		} else if i.Mode.Value != fabric.Trunk {
			i.Mode = Stated(fabric.Access, l)
		}
	}
}

// SetMTU takes <n>.
func (f *File[Q]) SetMTU(l *cli.Line) {
	for _, i := range f.Each(l) {
		i.MTU = Setting(l.Args[0].N, l)
	}
}

// SetShutdown takes nothing.
func (f *File[Q]) SetShutdown(l *cli.Line) {
	for _, i := range f.Each(l) {
		i.Shutdown = !l.No
	}
}

// SetSpeed takes a <word> such as 100000 or auto.
func (f *File[Q]) SetSpeed(l *cli.Line) {
	speed, _ := fabric.ParseSpeed(Setting(l.Args[0].Word, l).Value)
	for _, i := range f.Each(l) {
		i.Speed = speed
	}
}

// Join takes the <word> that numbers a channel of the dialect's first aggregate kind.
func (f *File[Q]) Join(l *cli.Line) {
	channel := ""
	for _, kind := range f.Kinds {
		if kind.Role == cli.Aggregate && !l.No {
			channel = cmp.Or(channel, f.Kinds.Spell(kind.Name+l.Args[0].Word))
		}
	}
	for _, i := range f.Each(l) {
		i.Channel = channel
	}
}

// Enlist takes the <ports> that the selected channel lists as its members.
func (f *File[Q]) Enlist(l *cli.Line) {
	if len(f.Selected) != 1 || f.Selected[0].Role != cli.Aggregate {
		f.DoubtAll(fabric.StepMTU|fabric.StepVLAN, l)
		return
	}
	for _, port := range l.Args[0].Ports {
		f.Open(port, l).Channel = Setting(f.Selected[0].Name, l).Value
	}
}

// Defaults is how a dialect fills in and interprets a Link.
type Defaults struct {
	Framing fabric.Framing
	MTU     fabric.Fact[int]
	Mode    fabric.Fact[fabric.Mode]
	Pause   fabric.Fact[bool]
	// LesserMTU is set where a channel does not pass its MTU down, so that both limits hold.
	LesserMTU bool
}

// Resolve lists the physical ports. It fills in each one's link, has qos do
// the rest, and applies the doubts. The channel is empty for a port that has none.
func (f *File[Q]) Resolve(defaults Defaults, qos func(r *Resolver, p *fabric.Port, own, channel *Interface[Q])) *fabric.Switch {
	ports, none := make([]fabric.Port, 0, f.Interfaces.Len()), new(Interface[Q])
	r := &Resolver{Switch: &f.Switch}
	for _, own := range f.Interfaces.All() {
		if own.Role != cli.Physical {
			continue
		}
		ports = append(ports, fabric.Port{Name: own.Name, Line: own.Line, Channel: own.Channel, Shutdown: own.Shutdown, Speed: own.Speed})
		p, channel := &ports[len(ports)-1], cmp.Or(f.Interfaces.Get(own.Channel), none)
		r.Doubts = own.Doubts
		r.Doubts.Merge(&channel.Doubts)
		r.Doubts.Merge(&f.Doubts)
		defaults.resolveMTU(p, &own.Link, &channel.Link)
		switch {
		case own.Channel == "":
			defaults.resolveVLANs(p, &own.Link)
		case channel != none:
			defaults.resolveVLANs(p, &channel.Link)
		}
		p.Pause = defaults.pause(&own.Link)
		qos(r, p, own, channel)
		r.Doubts.Apply(p)
		f.Switch.Ports = append(f.Switch.Ports, p)
	}
	resolved := f.Switch // a copy, so that the reader's records can be freed
	return &resolved
}

func (d *Defaults) resolveMTU(p *fabric.Port, own, channel *Link) {
	mtu := channel.MTU.Or(own.MTU).Or(d.MTU)
	if d.LesserMTU && own.MTU.Known() && own.MTU.Value < mtu.Value {
		mtu = own.MTU
	}
	if d.LesserMTU && channel.Line != 0 && !channel.MTU.Known() && d.MTU.Value < mtu.Value {
		mtu.Basis, mtu.Line = min(mtu.Basis, d.MTU.Basis), channel.Line // the channel's default may be less
	}
	if own.Channel != "" && channel.Line == 0 && mtu.Basis == fabric.Assumed {
		mtu.Basis = fabric.Likely // the channel's block is not in the file
	}
	p.MTU = fabric.Derive(d.Framing.MTU(mtu.Value), mtu)
}

func (d *Defaults) resolveVLANs(p *fabric.Port, link *Link) {
	p.Mode = link.Mode.Or(d.Mode)
	p.Tagged = link.Tagged.Or(fabric.Assume[*fabric.VLANSet](nil, p.Mode.Line))
	if id := link.Native.Value; id != 0 && p.Tagged.Value != nil {
		p.Tagged.Value.Set(id, id, false)
	}
	if link.Terminated.Value == nil {
		return
	}
	if p.Mode.Value == fabric.Trunk && p.Tagged.Value != nil {
		for word, ids := range p.Tagged.Value {
			link.Terminated.Value[word] |= ids
		}
	}
	p.Mode, p.Tagged = fabric.Derive(fabric.Trunk, link.Terminated), link.Terminated
}

func (d *Defaults) pause(link *Link) fabric.Fact[bool] {
	if link.Transmit.Value {
		return link.Transmit
	}
	return link.Receive.Or(d.Pause)
}
