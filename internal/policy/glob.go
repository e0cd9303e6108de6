package policy

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/internal/ranges"
	"github.com/roce-host/roce-host/internal/text"
)

// maxGlob is the limit on a glob in bytes. It is far above the longest name, which is an RDMA device's 63 bytes.
const maxGlob = 256

// Match reports whether one of the globs matches the whole name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		matches, _ := path.Match(glob, name) // Parse has refused malformed globs.
		return matches
	})
}

// glob returns a pattern in the syntax of path.Match, which writes the shell's [!a] as [^a].
func (p *parser) glob(n *node, pattern string) string {
	pattern = strings.ReplaceAll(strings.TrimSpace(pattern), "[!", "[^")
	if _, err := path.Match(pattern, ""); err != nil {
		p.fail(n, "%s has the malformed glob %q: check its [ ] and \\", n, clip(pattern))
	}
	return pattern
}

// nameGlob is like glob, but also refuses a valid glob that cannot mean what its writer thinks.
func (p *parser) nameGlob(n *node, pattern string) string {
	pattern = strings.TrimSpace(pattern)
	switch {
	case len(pattern) > maxGlob:
		p.fail(n, "%s has a glob longer than the limit of %d bytes", n, maxGlob)
	case hasLongRange(pattern):
		p.fail(n, `%s has the glob %q, but [ ] matches one character: write ["eth[1-9]", "eth1[0-6]"] for 1 to 16`,
			n, pattern)
	case looksLikeList(pattern):
		p.fail(n, `%s has the glob %q, but a glob knows only *, ? and [ ]: give several names as a list, ["a", "b"]`,
			n, pattern)
	default:
		return p.glob(n, pattern)
	}
	return pattern
}

// hasLongRange spots [1-16] and [10-12], which as globs are sets of single digits.
func hasLongRange(pattern string) bool {
	for _, rest := range strings.Split(pattern, "[")[1:] {
		set, _, _ := strings.Cut(rest, "]")
		for part := range strings.SplitSeq(set, ",") {
			if span, ok := ranges.Parse(part, spacedInteger); ok && span.Last > 9 && strings.Contains(part, "-") {
				return true
			}
		}
	}
	return false
}

// globs reads one glob or a list of them. The function normalize gives each the spelling that the kernel uses.
func (p *parser) globs(n *node, normalize func(string) string) Globs {
	return text.Map(p.texts(n), func(item *node) string { return normalize(p.nameGlob(item, item.text)) })
}

// selector reads globs that select ports. An empty list, as a template may leave, must not widen a match.
func (p *parser) selector(n *node, normalize func(string) string) Globs {
	if n != nil && n.kind == unstable.Array && len(n.children) == 0 {
		p.fail(n, "%s is an empty list, which no port matches", n)
	}
	return p.globs(n, normalize)
}

func asTyped(glob string) string { return glob }

// asPCI adds the domain that lspci leaves out.
func asPCI(glob string) string {
	bus, _, _ := strings.Cut(glob, ":")
	if strings.Count(glob, ":") == 1 && len(bus) == 2 && !strings.Contains(bus, "*") {
		glob = "0000:" + glob
	}
	return strings.ToLower(glob)
}

// asMAC takes the hyphens that BMCs and Windows print.
func asMAC(glob string) string {
	if !strings.Contains(glob, "[") {
		glob = strings.ReplaceAll(glob, "-", ":")
	}
	return strings.ToLower(glob)
}

// looksLikeList reports whether a pattern tries to give several names, as a shell or a regular expression would.
func looksLikeList(pattern string) bool {
	hasBareComma := strings.Contains(pattern, ",") && !strings.Contains(pattern, "[")
	return hasBareComma || strings.ContainsAny(pattern, "{}|") || strings.ContainsFunc(pattern, unicode.IsSpace)
}
