package junos

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A class is a forwarding class.
type class struct {
	name     string
	queue    fabric.Fact[fabric.Queue]
	lossless bool
	priority *tree.Node // pfc-priority
	number   fabric.Class
	numbered bool
}

// classes are the forwarding classes that one port uses.
type classes []*class

func (cs classes) named(name string) *class {
	if i := slices.IndexFunc(cs, func(c *class) bool { return c.name == name }); i >= 0 {
		return cs[i]
	}
	return nil
}

// class looks a forwarding class up, among the defaults of a QFX too. It gives nil if there is none.
func (r *resolver) class(name string) *class {
	c := &class{name: name}
	n := r.cos.At("forwarding-classes", "class", name)
	switch name {
	case "best-effort":
		c.queue = fabric.Assume(fabric.Queue(0), 0)
	case "fcoe":
		c.queue, c.lossless = fabric.Assume(fabric.Queue(3), 0), true
	case "no-loss":
		c.queue, c.lossless = fabric.Assume(fabric.Queue(4), 0), true
	case "network-control":
		c.queue = fabric.Assume(fabric.Queue(7), 0)
	case "mcast":
		c.queue = fabric.Assume(fabric.Queue(8), 0)
	}
	if queue := n.At("queue-num"); queue != nil {
		// A default class that is given a queue is lossless only if that is said again.
		c.queue, c.lossless = fabric.State(fabric.Queue(queue.Int()), queue.Line()), false
	} else if queue := r.queues[name]; queue != nil {
		number, _ := strconv.Atoi(queue.Name)
		c.queue, c.lossless = fabric.State(fabric.Queue(number), queue.Line()), false
	}
	if !c.queue.Known() {
		return nil
	}
	c.lossless, c.priority = c.lossless || n.At("no-loss") != nil, n.At("pfc-priority")
	return c
}

// number gives each class its pfc-priority, or else its queue's number, or else one above 7.
func (cs classes) number() {
	var holders [fabric.NumClasses]*class
	claim := func(c *class, number int) {
		if c.numbered || number >= fabric.NumClasses {
			return
		}
		holder := holders[number]
		if holder == nil {
			holders[number], holder = c, c
		}
		if holder.queue.Value == c.queue.Value && holder.lossless == c.lossless && holder.priority.Value() == c.priority.Value() {
			c.number, c.numbered = fabric.Class(number), true
		}
	}
	for _, c := range cs {
		if c.priority != nil {
			claim(c, c.priority.Int())
		}
	}
	for _, c := range cs {
		claim(c, int(c.queue.Value))
	}
	for _, c := range cs {
		for number := dcb.NumPriorities; number < fabric.NumClasses; number++ {
			claim(c, number)
		}
	}
}

// codePoints has the forwarding class of each code point of a classifier; "" is that of queue 0.
type codePoints [dcb.NumDSCPs]fabric.Fact[string]

// asDSCPs spreads a classifier by precedence, which is a DSCP's first three bits.
func (c *codePoints) asDSCPs() *codePoints {
	if c == nil {
		return nil
	}
	dscps := new(codePoints)
	for d := range dscps {
		dscps[d] = c[d/8]
	}
	return dscps
}

// aliases names the code points of three bits.
func aliases(kind string) []string {
	if kind == "inet-precedence" {
		return []string{"be", "af11", "af21", "af31", "af41", "ef", "nc1", "nc2"}
	}
	return []string{"be", "be1", "ef", "ef1", "af11", "af12", "nc1", "nc2"}
}

// codePoint reads bits or an alias, for "dscp", "inet-precedence" or "ieee-802.1".
func (r *resolver) codePoint(kind string, n *tree.Node) (int, bool) {
	word, width := cmp.Or(r.cos.At("code-point-aliases", kind, n.Name, "").Value(), n.Name), 6
	if kind != "dscp" {
		width = 3
	}
	if bits, err := strconv.ParseUint(word, 2, width); err == nil && len(word) == width {
		return int(bits), true
	}
	if kind == "dscp" {
		word = cmp.Or(map[string]string{"be": "cs0", "nc1": "cs6", "nc2": "cs7"}[word], word)
		if d, ok := cli.DSCP(word); ok && strings.ContainsAny(word, "cf") {
			return d, true
		}
	} else if p := slices.Index(aliases(kind), word); p >= 0 {
		return p, true
	} else if word == "cs6" || word == "cs7" {
		return int(word[2] - '0'), true
	}
	r.sw.NotUnderstood(n.Line(), kind+" code point "+n.Name)
	return 0, false
}

// classifier gives nil for one that is not defined.
func (r *resolver) classifier(kind, name string, line fabric.Line, imports int) *codePoints {
	const mostImports = 8
	if tree.OneOf(name, "default", "dscp-default", "ieee8021p-default") {
		return defaultClassifier(kind, line)
	}
	n := r.object(name, line, "classifiers", kind)
	if n == nil || imports > mostImports {
		return nil
	}
	return r.points.Of(n, func(n *tree.Node) *codePoints {
		points := new(codePoints)
		if base := n.At("import"); base != nil {
			points = fabric.Copy(r.classifier(kind, base.Value(), base.Line(), imports+1))
		} else {
			fabric.Fill(points[:], fabric.Assume("", n.Line()))
		}
		var own codePoints
		doubt := n.Doubt().First()
		for c := range n.At("forwarding-class").All() {
			for loss := range c.At("loss-priority").All() {
				for point := range loss.At("code-points").All() {
					if point.Line() == doubt { // only a line's first unclear word is quoted
						continue
					}
					if i, ok := r.codePoint(kind, point); !ok {
						doubt = point.Line()
					} else if point.Line() > own[i].Line {
						own[i] = fabric.State(c.Name, point.Line())
						points[i] = own[i]
					}
				}
			}
		}
		if doubt != 0 {
			fabric.Fill(points[:], fabric.Fact[string]{Line: doubt})
		}
		return points
	})
}

func defaultClassifier(kind string, line fabric.Line) *codePoints {
	points := new(codePoints)
	fabric.Fill(points[:], fabric.Assume("best-effort", line))
	control := fabric.Assume("network-control", line)
	if kind != "dscp" {
		if points[6], points[7] = control, control; kind == "ieee-802.1" {
			points[3].Value, points[4].Value = "fcoe", "no-loss"
		}
		return points
	}
	points[48], points[56] = control, control
	for _, d := range []int{10, 12, 14, 46} { // some platforms have classes for AF1 and EF
		points[d].Basis = fabric.Likely
	}
	return points
}
