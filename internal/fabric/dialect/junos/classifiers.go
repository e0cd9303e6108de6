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

// A marking is the field of a packet that a classifier looks at.
type marking struct {
	keyword string
	bits    int
}

var (
	dscpMarking       = marking{"dscp", 6}
	precedenceMarking = marking{"inet-precedence", 3}
	pcpMarking        = marking{"ieee-802.1", 3}
)

// Junos has these aliases for code points. Those of three bits are in the order of their values.
var (
	dscpAliases     = map[string]string{"be": "cs0", "nc1": "cs6", "nc2": "cs7"}
	threeBitAliases = map[marking][]string{
		precedenceMarking: {"be", "af11", "af21", "af31", "af41", "ef", "nc1", "nc2"},
		pcpMarking:        {"be", "be1", "ef", "ef1", "af11", "af12", "nc1", "nc2"},
	}
)

// parse reads a code point that is written as bits or as one of Junos's own aliases.
func (m marking) parse(word string) (int, bool) {
	if bits, err := strconv.ParseUint(word, 2, m.bits); err == nil && len(word) == m.bits {
		return int(bits), true
	}
	if m == dscpMarking {
		word = cmp.Or(dscpAliases[word], word)
		dscp, ok := cli.DSCP(word)
		return dscp, ok && strings.ContainsAny(word, "cf") // Junos takes "cs3", "af31" and "ef", but no decimal number.
	}
	if word == "cs6" || word == "cs7" {
		return cli.Number(strings.TrimPrefix(word, "cs"))
	}
	point := slices.Index(threeBitAliases[m], word)
	return point, point >= 0
}

// parsePoint reads a code point, which may be an alias that the file defines.
func (r *resolver) parsePoint(m marking, word string) (int, bool) {
	return m.parse(cmp.Or(r.cos.At("code-point-aliases", m.keyword, word, "").Value(), word))
}

// codePoint reads the code point that names a node, and reports one that it cannot read.
func (r *resolver) codePoint(m marking, n *tree.Node) (int, bool) {
	point, ok := r.parsePoint(m, n.Name)
	if !ok {
		r.sw.NotUnderstood(n.Line(), m.keyword+" code point "+n.Name)
		return 0, false
	}
	return point, true
}

// A classifier has the assignment of each code point.
type classifier [dcb.NumDSCPs]fabric.Fact[assignment]

// An assignment is what a classifier gives the packets with one code point.
type assignment struct {
	class string // "" stands for the class of queue 0
	loss  string // the loss priority
	word  string // the code point as the file spells it, or "" for a default
}

const lowLoss = "low"

// asDSCPs turns a classifier by precedence, which is a DSCP's first three bits, into one by DSCP. It keeps nil.
func (c *classifier) asDSCPs() *classifier {
	if c == nil {
		return nil
	}
	dscps := new(classifier)
	for d := range dscps {
		dscps[d] = c[d/dscpsPerPrecedence]
	}
	return dscps
}

const dscpsPerPrecedence = 8

// classifier gives the classifier that line names, or nil if it is not defined. imports counts those that led to it.
func (r *resolver) classifier(m marking, name string, line fabric.Line, imports int) *classifier {
	const mostImports = 8
	if tree.OneOf(name, "default", "dscp-default", "ieee8021p-default") {
		return defaultClassifier(m, line)
	}
	definition := r.object(name, line, "classifiers", m.keyword)
	if definition == nil || imports > mostImports {
		return nil
	}
	return r.classifiers.Get(definition, func() *classifier {
		c := new(classifier)
		if base := definition.At("import"); base != nil {
			c = fabric.Copy(r.classifier(m, base.Value(), base.Line(), imports+1))
		} else {
			fabric.Fill(c[:], fabric.Assume(assignment{loss: lowLoss}, definition.Line()))
		}
		if unclear := r.addCodePoints(c, m, definition); unclear != 0 {
			fabric.Fill(c[:], fabric.Fact[assignment]{Line: unclear})
		}
		return c
	})
}

// addCodePoints writes a definition's own code points into c. Where one stands twice, the later line wins.
// It returns a line that was not understood, or 0.
func (r *resolver) addCodePoints(c *classifier, m marking, definition *tree.Node) fabric.Line {
	var setAt [dcb.NumDSCPs]fabric.Line
	unclear := definition.Doubts().First()
	for class := range definition.At("forwarding-class").All() {
		for loss := range class.At("loss-priority").All() {
			for word := range loss.At("code-points").All() {
				if word.Line() == unclear { // Only the first unclear word of a line is quoted.
					continue
				}
				switch point, ok := r.codePoint(m, word); {
				case !ok:
					unclear = word.Line()
				case word.Line() > setAt[point]:
					setAt[point] = word.Line()
					c[point] = fabric.State(assignment{class.Name, loss.Name, word.Name}, word.Line())
				}
			}
		}
	}
	return unclear
}

// defaultClassifier gives the classifier that a QFX comes with.
func defaultClassifier(m marking, line fabric.Line) *classifier {
	const af11, af12, af13, ef, cs6, cs7 = 10, 12, 14, 46, 48, 56
	c := new(classifier)
	fabric.Fill(c[:], fabric.Assume(assignment{class: "best-effort", loss: lowLoss}, line))
	if m == dscpMarking {
		c[cs6].Value.class, c[cs7].Value.class = "network-control", "network-control"
		for _, d := range []int{af11, af12, af13, ef} { // Some platforms have classes for these.
			c[d].Basis = fabric.Likely
		}
		return c
	}
	c[6].Value.class, c[7].Value.class = "network-control", "network-control"
	if m == pcpMarking {
		c[3].Value.class, c[4].Value.class = "fcoe", "no-loss"
	}
	return c
}
