package tree

// A Merger says how Inherit treats a tree's special names.
type Merger interface {
	// Pattern gives the test for a name that stands for many, and nil for a plain name.
	Pattern(name string) func(string) bool
	// Refuses reports whether n and all below it take nothing.
	Refuses(n *Node) bool
}

// Inherit gives heir what from has and it lacks.
func (t *Tree) Inherit(heir, from *Node, m Merger) {
	if from == nil || m.Refuses(heir) {
		return
	}
	for source := from.first; source != nil && t.Spend(len(source.Name)); source = source.next {
		if !source.live() {
			continue
		}
		if matches := m.Pattern(source.Name); matches != nil {
			for child := range heir.All() {
				if t.Spend(len(source.Name)*len(child.Name)/8) && matches(child.Name) {
					t.Inherit(child, source, m)
				}
			}
			continue
		}
		child := heir.find(source.Name)
		if child != nil && child.inactive && source.first == nil {
			child.Remove() // an inactive leaf hides nothing
		}
		if child == nil || child.deleted {
			child = t.Child(heir, source.Name, source.line)
			child.value, child.doubt = source.value, source.doubt
		}
		t.Inherit(child, source, m)
	}
}
