package junos

import (
	"fmt"
	"path"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// inherit writes ranges and groups into the statements that they apply to. A
// port's own statement beats its range's, which beats any group's.
func (r *resolver) inherit() {
	r.applyRanges()
	groups := r.root.At("groups")
	// The second pass gives patterns the entries that a later group made.
	for _, last := range []bool{false, true} {
		r.applyGroups(r.root, groups, make([]string, 0, 16), last)
		if groups == nil {
			break
		}
		r.applyRanges()
	}
}

// applyGroups goes from the inside out, since the innermost group wins, and then the first listed.
func (r *resolver) applyGroups(n, groups *tree.Node, at []string, last bool) {
	applied := n.At("apply-groups")
	for child := range n.All() {
		if child != groups && child != applied && len(at) < cap(at) {
			r.applyGroups(child, groups, append(at, child.Name), last)
		}
	}
	for name := range applied.All() {
		group := groups.At(name.Name)
		if group == nil && name.Name != "junos-defaults" && !strings.HasPrefix(name.Name, "$") {
			r.partial = name.Line()
			r.sw.Warn(name.Line(), "a group is applied that the file does not hold, so defaults are not sure")
		}
		r.applyGroup(n, group, at, heritage(name.Name))
	}
	if last || groups == nil {
		applied.Remove()
	}
}

// applyGroup gives n what the group has at the same path.
func (r *resolver) applyGroup(n, from *tree.Node, at []string, group heritage) {
	if len(at) == 0 {
		r.tree.Inherit(n, from, group)
		return
	}
	r.applyGroup(n, from.At(at[0]), at[1:], group)
	for child := range from.All() {
		if !r.tree.Spend(len(child.Name) * len(at[0]) / 8) {
			return
		}
		if matches := group.Pattern(child.Name); matches != nil && matches(at[0]) {
			r.applyGroup(n, child, at[1:], group)
		}
	}
}

// A heritage is the name of a group that is being applied.
type heritage string

func (heritage) Pattern(name string) func(string) bool {
	if len(name) < 2 || name[0] != '<' || name[len(name)-1] != '>' {
		return nil
	}
	return func(other string) bool {
		return other != "interface-range" && !strings.HasPrefix(other, "apply-groups") && glob(name[1:len(name)-1], other)
	}
}

func (h heritage) Refuses(n *tree.Node) bool { return n.At("apply-groups-except", string(h)) != nil }

// glob matches as a shell does, except that * takes slashes too.
func glob(pattern, name string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok && !strings.ContainsAny(prefix, "*?[") {
		return strings.HasPrefix(name, prefix)
	}
	pattern = strings.ReplaceAll(strings.ReplaceAll(pattern, "/", "|"), "[!", "[^")
	matched, _ := path.Match(pattern, strings.ReplaceAll(name, "/", "|"))
	return matched
}

func (r *resolver) applyRanges() {
	interfaces := r.root.At("interfaces")
	for named := range interfaces.At("interface-range").All() {
		// Without them, each member would inherit the whole list.
		members, spans := named.At("member").Detach(), named.At("member-range").Detach()
		join := func(name string, line fabric.Line) {
			r.tree.Inherit(r.tree.Child(interfaces, name, line), named, heritage(""))
		}
		for member := range members.All() {
			for _, name := range expand(r.tree, member.Name) {
				if !strings.Contains(name, "*") {
					join(name, member.Line())
					continue
				}
				for port := range interfaces.All() {
					if r.tree.Spend(len(name)*len(port.Name)/8) && glob(name, port.Name) {
						join(port.Name, member.Line())
					}
				}
			}
		}
		for span := range spans.All() {
			names := expand(r.tree, between(span.Name, span.At("to").Value()))
			if names == nil {
				r.lost = span.Line()
				r.sw.NotUnderstood(span.Line(), "member-range "+span.Name+" ...")
			}
			for _, name := range names {
				join(name, span.Line())
			}
		}
	}
}

// between writes "et-0/0/0 to et-0/0/3" as "et-0/0/[0-3]", and gives "[" for ends that it cannot join.
func between(first, last string) string {
	first, firstOK := portName(first)
	last, lastOK := portName(last)
	if !firstOK || !lastOK || strings.Contains(first, ":") != strings.Contains(last, ":") {
		return "["
	}
	media, first, _ := strings.Cut(first, "-")
	_, last, _ = strings.Cut(last, "-")
	isSign := func(c rune) bool { return c == '/' || c == ':' }
	pattern, ends := media, strings.FieldsFunc(last, isSign)
	for i, start := range strings.FieldsFunc(first, isSign) {
		pattern += fmt.Sprintf("%c[%s-%s]", "-//:"[i], start, ends[i])
	}
	return pattern
}
