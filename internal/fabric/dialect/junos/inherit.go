package junos

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// deepestGroups is the length of the longest path at which apply-groups is followed.
const deepestGroups = 16

// inherit writes ranges and groups into the statements that they apply to. A
// port's own statement beats its range's, which beats any group's.
func (r *resolver) inherit() {
	r.applyRanges()
	groups := r.root.At("groups")
	// The second pass gives patterns the entries that a later group made.
	for _, lastPass := range []bool{false, true} {
		r.applyGroups(r.root, groups, make([]string, 0, deepestGroups), lastPass)
		if groups == nil {
			break
		}
		r.applyRanges()
	}
}

// applyGroups applies the groups named at n, whose path is given, and below it.
// It goes from the inside out, since the innermost group wins, and then the one that is listed first.
func (r *resolver) applyGroups(n, groups *tree.Node, path []string, lastPass bool) {
	applied := n.At("apply-groups")
	for child := range n.All() {
		if child != groups && child != applied && len(path) < deepestGroups {
			r.applyGroups(child, groups, append(path, child.Name), lastPass)
		}
	}
	for name := range applied.All() {
		group := groups.At(name.Name)
		isBuiltIn := name.Name == "junos-defaults" || strings.HasPrefix(name.Name, "$")
		if group == nil && !isBuiltIn {
			r.missingGroup = name.Line()
			r.sw.Warn(name.Line(), "a group is applied that the file does not hold, so defaults are not sure")
		}
		r.applyGroup(n, group, path, groupName(name.Name))
	}
	if lastPass || groups == nil {
		applied.Remove()
	}
}

// applyGroup gives n what a group has at the same path, which it follows down from the node from.
func (r *resolver) applyGroup(n, from *tree.Node, path []string, group groupName) {
	if len(path) == 0 {
		r.tree.Inherit(n, from, group)
		return
	}
	r.applyGroup(n, from.At(path[0]), path[1:], group)
	for child := range from.All() {
		if !r.tree.Spend(globCost(child.Name, path[0])) {
			return
		}
		if matches := group.Pattern(child.Name); matches != nil && matches(path[0]) {
			r.applyGroup(n, child, path[1:], group)
		}
	}
}

// A groupName names the group that is being applied, as a tree.Merger. It is "" for an interface range.
type groupName string

// Pattern gives the test for a name in angle brackets, such as "<et-*>", and nil for any other name.
func (groupName) Pattern(name string) func(string) bool {
	if !strings.HasPrefix(name, "<") || !strings.HasSuffix(name, ">") {
		return nil
	}
	return func(other string) bool {
		isKeyword := other == "interface-range" || strings.HasPrefix(other, "apply-groups")
		return !isKeyword && glob(name[1:len(name)-1], other)
	}
}

// Refuses reports whether a node is excepted from the group.
func (g groupName) Refuses(n *tree.Node) bool { return n.At("apply-groups-except", string(g)) != nil }

// applyRanges gives each member of an interface-range the statements of that range.
func (r *resolver) applyRanges() {
	for portRange := range r.root.At("interfaces", "interface-range").All() {
		// The lists of members are taken out first, or each member would inherit them too.
		members, spans := portRange.At("member").Detach(), portRange.At("member-range").Detach()
		for member := range members.All() {
			for _, name := range expand(r.tree, member.Name) {
				r.joinMatching(portRange, name, member.Line())
			}
		}
		for span := range spans.All() {
			names := expandBetween(r.tree, span.Name, span.At("to").Value())
			if names == nil {
				r.lost = span.Line()
				r.sw.NotUnderstood(span.Line(), "member-range "+span.Name+" ...")
			}
			for _, name := range names {
				r.join(portRange, name, span.Line())
			}
		}
	}
}

// joinMatching is join for a name that may have a *. Such a name stands for ports that the file names elsewhere.
func (r *resolver) joinMatching(portRange *tree.Node, name string, line fabric.Line) {
	if !strings.Contains(name, "*") {
		r.join(portRange, name, line)
		return
	}
	for port := range r.root.At("interfaces").All() {
		if r.tree.Spend(globCost(name, port.Name)) && glob(name, port.Name) {
			r.join(portRange, port.Name, line)
		}
	}
}

// join gives a port the statements of a range, and adds the port if need be.
func (r *resolver) join(portRange *tree.Node, name string, line fabric.Line) {
	r.tree.Inherit(r.tree.Child(r.root.At("interfaces"), name, line), portRange, groupName(""))
}
