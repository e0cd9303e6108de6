// Package iface holds what the dialects that are built on package cli have in
// common: interface blocks with their MTU, VLANs and channels, named maps and
// policies, the reach of lines that were not understood, and the layout of
// written commands.
//
// # Reading
//
// A dialect's reader embeds a [File], whose type parameter is the QoS settings
// of one interface. The File's methods are ready handlers for the link, and
// [Set] adds a command that changes the dialect's own settings:
//
//	type settings struct{ pfc fabric.Fact[dcb.PrioritySet] }
//	type reader struct{ iface.File[settings] }
//
//	g := cli.NewGrammar[*reader](kinds)
//	port := g.Block("[no] interface <ports>", (*reader).Select)
//	port.On("[no] mtu ; <68-9216>", (*reader).SetMTU)
//	iface.Set(port, "[no] pfc priority ; <0-7,>", func(s *settings, l *cli.Line) {
//		s.pfc = iface.Setting(iface.Priorities(l.Args[0].Set), l)
//	})
//	iface.Unclear(port, (*reader).DoubtSelected, fabric.StepPFC, "pfc")
//
// What could not be read must never pass a check. So end each group of commands
// with [Unclear], which takes the lines that no pattern matched, and records in
// [Doubts] the steps that they could affect.
//
// Any other line of an interface's block is reported too, by its first keyword alone. List the harmless commands
// with Ignore, or with Skip if they open a block, and give the rest to [File.DoubtUnknown]. Whether the port
// forwards RoCE is then unknown, and so are any steps that are named:
//
//	port.Ignore("description ...", "lldp ...", "spanning-tree ...")
//	port.Skip("vrrp ...")
//	iface.Unclear(port, (*reader).DoubtUnknown, 0, "")
//
// A named map or policy embeds [Object], and is opened with [Define].
//
// # Resolving
//
// Once the whole file is read, [File.Resolve] makes the fabric.Switch. It fills
// in the link of each physical port, and calls the dialect for the QoS:
//
//	r := &reader{iface.File[settings]{Kinds: kinds}}
//	err := g.Read(text, r)
//	...
//	sw := r.Resolve(defaults, func(res *iface.Resolver, p *fabric.Port, own, channel *iface.Interface[settings]) {
//		p.PFC = own.QoS.pfc.Or(channel.QoS.pfc)
//	})
//
// There, look names up with [Follow], so that a port inherits the doubts about
// the objects that it uses. A [Classifier] works out an input policy, and a
// [Memo] lets ports share the tables that are built for them.
//
// # Filters and rates
//
// An [ACL] is a list of [Rule] values, and gives the treatments of a port that has it. [ParseRule] reads the usual
// syntax, and a dialect with another one fills in Rules itself. [ACLs] keeps a file's lists:
//
//	g.Intercept = func(r *reader, l *cli.Line) bool { return r.acls.Take(l) }
//	g.On("[no] ip access-list <word>", func(r *reader, l *cli.Line) { r.acls.Define(IPv4, l.Args[0].Word, l) })
//	...
//	r.acls.Filter(res, p, IPv4, own.QoS.inputACL)
//
// [Rate] converts a policer's or a shaper's number and unit to a fabric.Speed.
//
// # Writing
//
// A dialect's Write collects its commands in a [Script], and returns the Lines.
package iface
