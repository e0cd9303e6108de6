// Package mqc reads the class maps, access lists and input policies with which
// EOS and NX-OS classify, and works out what they do to a RoCE packet. The name
// is that of Cisco's Modular QoS CLI, which both follow.
//
// A dialect's reader embeds [Policies] beside its iface.File, and its grammar
// takes the commands from [Commands]:
//
//	type reader struct {
//		iface.File[settings]
//		mqc.Policies
//	}
//
//	mqc.Commands(g, "set qos-group ; <0-7>")
//
// The dialect itself reads the line that attaches a policy to an interface, as
// an iface.Name. When it resolves a port, it hands that name to
// [Policies.Classify], with what the port would do without a policy:
//
//	r.Classify(resolver, port, own.QoS.inputPolicy, iface.Ingress{Trust: trust, DSCP: dscpMap})
//
// A file does not say which addresses or VLAN the hosts use. A match on such
// things therefore "may" take a RoCE packet, which gives the port a caveat or
// leaves the packet's class undetermined.
//
// The access lists are in Policies.ACLs, whose Filter gives a port what one drops.
// A fix that amends a policy learns its classes from [Policies.Outline].
//
// # Policers and rewrites
//
// Classify also gives the port a fabric.Treatment for each "police", "set dscp"
// and "set precedence" of the policy. For a policy that is attached to an output
// or a VLAN, [Policies.TreatmentsOf] returns them.
//
// A dialect with policy maps of its own, such as OS10, keeps an [Actions] in each
// class, and hands it those lines. A [Treater] then works out which packets they hit:
//
//	class.On("[no] police ...", func(r *reader, l *cli.Line) { r.class.SetPolice(l, "kbps") })
//	class.On("[no] set dscp ...", func(r *reader, l *cli.Line) { r.class.SetDSCP(l) })
//	...
//	treater.Add(&classMap.Match, &class.Actions) // for each class, in order
//	treater.Treat(port)
package mqc
