// Package tree holds the configuration of a switch that keeps it as a tree of
// paths, as Junos and NVUE do. A schema says which paths matter; the rest,
// passwords among them, are dropped as they are read.
//
// # Writing a dialect
//
// Describe the paths that bear on RoCE as nested [Rule] values:
//
//	var schema = tree.Rule{Open: true, Rules: []tree.Rule{
//		{Word: "interfaces", Kind: tree.List, Open: true, Rules: []tree.Rule{
//			{Word: "mtu", Kind: tree.Leaf, Max: 9216, Steps: fabric.StepMTU},
//			{Word: "disable", Kind: tree.Flag},
//		}},
//	}}
//
// Cut the file, whatever its notation, into paths of words, and hand each to
// [Tree.Edit] in the file's order. Then test Tree.Err:
//
//	t := tree.New(&schema, sw, len(text))
//	t.Edit(tree.Add, []string{"interfaces", "et-0/0/1", "mtu", "9216"}, line)
//
// Build the ports from the nodes. A look-up of what is absent gives nil, which
// every method of [Node] accepts:
//
//	for n := range t.Root.At("interfaces").All() {
//		port := &fabric.Port{Name: n.Name, Line: n.Line(), Shutdown: n.At("disable") != nil}
//		...
//		doubts := n.Doubt()
//		doubts.Apply(port)
//	}
//
// A statement that the schema does not understand is reported to the switch,
// and stays in the tree as a doubt about its rule's Steps. Apply [Node.Doubts] of
// each node that a port uses, so that what could not be read never passes a check.
//
// [Tree.Inherit] copies groups and ranges to their members. A loop of the
// dialect's own that a file can multiply calls [Tree.Spend] each time round.
package tree
