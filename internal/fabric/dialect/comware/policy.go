package comware

import (
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// This file reads QoS policies, which pair traffic classifiers with traffic behaviors.

// A selection is the RoCE packets that a criterion or a classifier takes.
type selection struct {
	sure, possible cli.Set // These are DSCPs. The possible ones include the sure ones.
	pcps           cli.Set // It also takes all packets that are tagged with one of these.
}

var (
	everyPacket = selection{sure: iface.EveryDSCP, possible: iface.EveryDSCP}
	mayBeAny    = selection{possible: iface.EveryDSCP}
)

// uncertain returns the selection under a further condition that the file cannot settle.
func (s selection) uncertain() selection {
	if s.pcps != 0 {
		return mayBeAny
	}
	return selection{possible: s.possible}
}

// A criterion is one "if-match" line.
type criterion struct {
	selection
	acl iface.Name // If it names an ACL, that gives the selection.
}

type classifier struct {
	iface.Object
	matchesAny bool
	criteria   cli.Table[criterion] // The key is the line's words.
}

type behavior struct {
	iface.Object
	actions           cli.Table[fabric.Treatment] // The key is the command.
	car               iface.Name                  // It names an aggregate policer.
	dot1p, precedence fabric.Fact[int]
}

type qosPolicy struct {
	iface.Object
	behaviors cli.Table[iface.Name] // The key is the classifier.
}

func policyCommands(top *mode) {
	classifierCommands(top)
	behaviorCommands(top)
	top.On("[no] qos car <word> ; aggregative|hierarchy ...", func(r *reader, l *cli.Line) {
		if car := r.cars.Define(l, l.Args[0].Word); car != nil {
			*car = limit(fabric.Police, l)
		}
	})
	policy := top.Block("[no] qos "+policyTypes+" policy <word>", func(r *reader, l *cli.Line) {
		r.policy = iface.Define(&r.Current, &r.policies, l.Args[0].Word, l)
	})
	// Such a pair only tells the host, by DCBX, which priority to use.
	policy.On("classifier <word> behavior <word> mode dcbx", func(r *reader, l *cli.Line) {
		r.policy.behaviors.Delete(l.Args[0].Word)
	})
	policy.On("[no] classifier <word> ; behavior <word>", func(r *reader, l *cli.Line) {
		if name := r.policy.behaviors.Define(l, l.Args[0].Word); name != nil {
			*name = iface.Stated(l.Args[1].Word, l)
		}
	})
	policy.Ignore("description ...")
	iface.Unclear(policy, (*reader).DoubtCurrent, fabric.StepClassify, "classifier", "")
}

func classifierCommands(top *mode) {
	block := top.Block("[no] traffic classifier <word> [operator <and|or>]", func(r *reader, l *cli.Line) {
		r.classifier = iface.Define(&r.Current, &r.classifiers, l.Args[0].Word, l)
		if r.classifier != nil && l.Args[1].Given {
			r.classifier.matchesAny = l.Args[1].Word == "or"
		}
	})
	ifMatch := func(pattern string, read func(*cli.Line) criterion) {
		block.On("[no] if-match "+pattern, func(r *reader, l *cli.Line) {
			if c := r.classifier.criteria.Define(l, strings.Join(l.Words[1:], " ")); c != nil {
				*c = read(l)
			}
		})
	}
	always := func(s selection) func(*cli.Line) criterion {
		return func(*cli.Line) criterion { return criterion{selection: s} }
	}
	ifMatch("dscp <dscps>", func(l *cli.Line) criterion { return byDSCP(l.Args[0].Set) })
	ifMatch("ip-precedence <0-7,>", func(l *cli.Line) criterion {
		const dscpsPerPrecedence = 8
		var dscps cli.Set
		for precedence := range l.Args[0].Set.All() {
			dscps |= (1<<dscpsPerPrecedence - 1) << (precedence * dscpsPerPrecedence)
		}
		return byDSCP(dscps)
	})
	ifMatch("service-dot1p <0-7,>", func(l *cli.Line) criterion {
		return criterion{selection: selection{pcps: l.Args[0].Set}}
	})
	ifMatch("acl "+aclReference, func(l *cli.Line) criterion {
		return criterion{acl: iface.Stated(aclName(l.Args[:]), l)}
	})
	ifMatch("any", always(everyPacket))
	ifMatch("protocol ip", always(everyPacket))
	ifMatch("control-plane ...", always(selection{}))
	ifMatch("protocol arp", always(selection{}))
	ifMatch("...", always(mayBeAny))
}

func byDSCP(dscps cli.Set) criterion {
	return criterion{selection: selection{sure: dscps, possible: dscps}}
}

func behaviorCommands(top *mode) {
	block := top.Block("[no] traffic behavior <word>", func(r *reader, l *cli.Line) {
		r.behavior = iface.Define(&r.Current, &r.behaviors, l.Args[0].Word, l)
	})
	act := func(pattern, command string, read func(*cli.Line) fabric.Treatment) {
		block.On("[no] "+pattern, func(r *reader, l *cli.Line) {
			if action := r.behavior.actions.Define(l, command); action != nil {
				*action = read(l)
			}
		})
	}
	drop := func(l *cli.Line) fabric.Treatment {
		return fabric.Treatment{Action: fabric.Drop, Line: iface.LineOf(l)}
	}
	block.On("filter permit", func(r *reader, _ *cli.Line) { r.behavior.actions.Delete("filter") })
	block.On("car name <word>", func(r *reader, l *cli.Line) { r.behavior.car = iface.Stated(l.Args[0].Word, l) })
	block.On("no car", func(r *reader, _ *cli.Line) {
		r.behavior.car = iface.Name{}
		r.behavior.actions.Delete("car")
	})
	act("filter ; deny", "filter", drop)
	act("redirect ...", "redirect", drop)
	act("car ...", "car", func(l *cli.Line) fabric.Treatment { return limit(fabric.Police, l) })
	act("gts ...", "gts", func(l *cli.Line) fabric.Treatment { return limit(fabric.Shape, l) })
	act("remark [green] dscp ; <word>", "remark dscp", rewrite)
	act("remark [green] ip-precedence ...", "remark ip-precedence", func(l *cli.Line) fabric.Treatment {
		return fabric.Treatment{Action: fabric.Rewrite, Line: iface.LineOf(l)}
	})
	block.On("[no] remark [green] dot1p ; <0-7>", func(r *reader, l *cli.Line) {
		r.behavior.dot1p = iface.Setting(l.Args[0].N, l)
	})
	block.On("[no] remark [green] local-precedence ; <0-7>", func(r *reader, l *cli.Line) {
		r.behavior.precedence = iface.Setting(l.Args[0].N, l)
	})
	// Only a policer, which is reported itself, makes packets yellow or red.
	block.Ignore("accounting|mirror-to|description ...", "remark qos-local-id|drop-precedence|yellow|red ...")
	iface.Unclear(block, (*reader).DoubtCurrent, fabric.StepClassify, "remark|nest|packet-rate|primap", "")
}

func rewrite(l *cli.Line) fabric.Treatment {
	t := fabric.Treatment{Action: fabric.Rewrite, Line: iface.LineOf(l)}
	if dscp, ok := cli.DSCP(l.Args[0].Word); ok {
		t.DSCP = iface.Stated(dcb.DSCP(dscp), l)
	}
	return t
}

// limit reads a policer or a shaper. Its rate is the peak one, or else the committed one, in kbit/s or in percent.
func limit(action fabric.Action, l *cli.Line) fabric.Treatment {
	const wholeLink = 100
	t := fabric.Treatment{Action: action, Line: iface.LineOf(l)}
	i := max(slices.Index(l.Words, "cir"), slices.Index(l.Words, "pir"))
	if i < 0 || i+1 == len(l.Words) || slices.Contains(l.Words, "pps") {
		return t
	}
	if percent, _ := cli.Number(l.Words[i+1]); slices.Contains(l.Words, "percent") {
		t.Percent = uint8(min(percent, wholeLink))
	} else {
		t.Rate = iface.Rate(l.Words[i+1], "kbps")
	}
	return t
}

// selectionOf works out which packets a classifier takes. One without criteria takes none.
func (r *reader) selectionOf(c *classifier) selection {
	var union selection
	intersection := everyPacket
	for _, criterion := range c.criteria.All() {
		s := r.selectedBy(criterion)
		union = selection{union.sure | s.sure, union.possible | s.possible, union.pcps | s.pcps}
		if s.pcps != 0 {
			s = mayBeAny
		}
		intersection.sure &= s.sure
		intersection.possible &= s.possible
	}
	if c.matchesAny || c.criteria.Len() <= 1 {
		return union
	}
	return intersection
}

func (r *reader) selectedBy(c *criterion) selection {
	if c.acl.Value == "" {
		return c.selection
	}
	if list := r.findACL(c.acl); list != nil {
		return r.selections.Of(list, (*accessList).selection)
	}
	return mayBeAny
}
