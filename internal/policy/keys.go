package policy

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/internal/text"
)

// keysOf lists the keys of a table. A group's is "ports", and the file's is "".
func keysOf(table string) []string {
	switch table {
	case "":
		return []string{"ports", "switch", "waive"}
	case "switch":
		return []string{"config", "ports"}
	case "ports":
		return []string{
			"match", "count", "verify_only", "mtu", "dcbx", "trust", "pfc", "pause", "ets", "dscp",
			"roce", "cnp", "cable_length", "app", "rate_limit", "buffers", "congestion", "ipoib",
		}
	case "match":
		return []string{"name", "driver", "pci", "mac", "rdma", "bond", "exclude", "function"}
	case "roce":
		return []string{"version", "priority", "dscp", "tos", "traffic_class", "mtu", "vlan"}
	case "cnp":
		return []string{"priority", "dscp"}
	case "buffers":
		return []string{"priority", "size"}
	case "congestion":
		return []string{"ecn"}
	case "ipoib":
		return []string{"mode"}
	}
	return nil
}

// groupKeys lists a group's keys, and then the dotted keys under them.
func groupKeys() []string {
	all := keysOf("ports")
	for _, parent := range keysOf("ports") {
		for _, key := range keysOf(parent) {
			all = append(all, parent+"."+key)
		}
	}
	return all
}

// keys returns the entries of n by their proper names, and reports those that table does not have.
func (p *parser) keys(n *node, table string) map[string]*node {
	valid, found := keysOf(table), map[string]*node{}
	for _, child := range n.children {
		key := strings.ToLower(child.name)
		switch first := found[key]; {
		case p.full():
			return found
		case table == "" && !resemblesPolicyKey(key):
			// The file may be another one than was meant, and hold passwords, so nothing of it is quoted.
			p.fail(child, "unknown key; a policy has only the tables [ports.NAME], [switch] and [waive]")
		case !slices.Contains(valid, key):
			p.fail(child, "unknown key %q; %s", child.String(), suggestion(child, table))
		case first != nil:
			p.fail(child, "%s is already set on line %d, as %s", child, first.line, first)
		default:
			found[key] = child
		}
	}
	return found
}

// slip is how many edits a typing mistake makes at most.
const slip = 2

// resemblesPolicyKey reports whether a key at the top of a file is a policy's, though perhaps misspelt or misplaced.
func resemblesPolicyKey(key string) bool {
	nearest := text.Nearest(key, keysOf(""))
	return slices.Contains(keysOf("ports"), key) || levenshtein.ComputeDistance(clip(key), nearest) <= slip
}

// suggestion names the key that was likely meant, which may be in another table.
func suggestion(n *node, table string) string {
	name := strings.ToLower(clip(n.name))
	nearest := text.Nearest(name, keysOf(table))
	switch table {
	case "":
		if slices.Contains(keysOf("ports"), name) {
			return "it belongs in a group, such as [ports.gpu]"
		}
	case "ports":
		for _, key := range groupKeys() {
			if strings.HasSuffix(key, "."+name) {
				return `did you mean "` + key + `"?`
			}
			if key == name {
				return "write it without quotes"
			}
		}
		nearest = text.Nearest(name, groupKeys())
	default:
		if slices.Contains(keysOf("ports"), name) && levenshtein.ComputeDistance(name, nearest) > slip {
			return name + " belongs directly under its group's [ports.NAME]"
		}
		nearest = table + "." + nearest
	}
	return `did you mean "` + nearest + `"?`
}

// isMisplacedGroupKey spots a group's key directly under [ports]. A group may well be named "roce".
func (n *node) isMisplacedGroupKey() bool {
	name := strings.ToLower(n.name)
	hasMatch := slices.ContainsFunc(n.children, func(c *node) bool { return strings.EqualFold(c.name, "match") })
	return slices.Contains(keysOf("ports"), name) && (n.kind != unstable.Table || n.origin != header && !hasMatch)
}
