package tree

// A Merger says how Inherit treats a tree's special names.
type Merger interface {
	// Pattern gives the test for a name that stands for many, and nil for a plain name.
	Pattern(name string) func(string) bool
	// Refuses reports whether n and all below it take nothing.
	Refuses(n *Node) bool
}

// Inherit copies to heir whatever from has and heir lacks, at every level. From may be nil.
func (t *Tree) Inherit(heir, from *Node, m Merger) {
	if from == nil || m.Refuses(heir) {
		return
	}
	for _, source := range from.children {
		if t.Spend(len(source.Name)) && source.live() {
			t.inheritChild(heir, source, m)
		}
	}
}

// inheritChild merges source into the children of heir that its name stands for.
func (t *Tree) inheritChild(heir, source *Node, m Merger) {
	if matches := m.Pattern(source.Name); matches != nil {
		for child := range heir.All() {
			matchCost := len(source.Name) * len(child.Name) / 8
			if t.Spend(matchCost) && matches(child.Name) {
				t.Inherit(child, source, m)
			}
		}
		return
	}
	child := heir.find(source.Name)
	if child != nil && child.inactive && len(source.children) == 0 {
		child.Remove() // an inactive leaf hides nothing
	}
	if child == nil || child.deleted {
		child = t.Child(heir, source.Name, source.line)
		child.value, child.doubt = source.value, source.doubt
	}
	t.Inherit(child, source, m)
}
