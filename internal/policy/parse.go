package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/internal/text"
)

// MaxSize is the largest policy file, in bytes.
const MaxSize = text.MiB

// maxErrors keeps the answer quick and short for a file that is no policy at all.
const maxErrors = 200

// An Error is one fault in a policy file.
type Error struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"` // Line is 0 for a fault of the file as a whole.
	Message string `json:"message"`
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Load reads and parses a policy file; "-" is standard input.
func Load(path string) (*Policy, error) {
	read := text.ReadFile
	if path == DefaultPath { // Nobody has named the saved policy, so nobody would write to a FIFO in its place.
		read = text.ReadRegular
	}
	source, err := read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, source)
}

// Parse validates source. Its error joins an *Error for each fault, in line order.
func Parse(path string, source []byte) (*Policy, error) {
	p := &parser{file: path}
	sum := sha256.Sum256(source)
	parsed := &Policy{Path: path, Source: source, SHA256: hex.EncodeToString(sum[:])}
	switch decoded, err := text.Decode(source); {
	case len(source) > MaxSize:
		p.failAt(0, "is larger than the limit of %d MiB", MaxSize/text.MiB)
	case err != nil:
		p.failAt(0, "%v", err)
	case bytes.IndexByte(decoded, 0) >= 0:
		p.failAt(0, "is not text: save it as UTF-8")
	default:
		if root, whole := p.tree(decoded); whole {
			p.policy(root, parsed)
		}
	}
	if len(p.errors) > 0 {
		return nil, p.err()
	}
	return parsed, nil
}

// A parser gathers the faults of one file.
type parser struct {
	file   string
	errors []*Error
}

func (p *parser) atErrorLimit() bool { return len(p.errors) >= maxErrors }

func (p *parser) failAt(line int, format string, args ...any) {
	if !p.atErrorLimit() {
		p.errors = append(p.errors, &Error{p.file, line, fmt.Sprintf(format, args...)})
	}
}

// fail reports a fault in n, and marks it so that no contradiction is built on it.
func (p *parser) fail(n *node, format string, args ...any) {
	for at := n; at != nil; at = at.parent {
		at.faulty = true
	}
	p.failAt(n.line, format, args...)
}

func (p *parser) source(n *node) string { return p.file + ":" + strconv.Itoa(n.line) }

// err joins the faults in the order of their lines.
func (p *parser) err() error {
	slices.SortStableFunc(p.errors, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	all := text.Map(p.errors, func(e *Error) error { return e })
	if p.atErrorLimit() {
		all = append(all, &Error{File: p.file, Message: fmt.Sprintf("stopped after %d errors", maxErrors)})
	}
	return errors.Join(all...)
}

func (p *parser) policy(root *node, into *Policy) {
	top := p.entries(root, topLevel)
	if ports := top["ports"]; ports != nil && p.isTable(ports, "[ports.gpu]") {
		into.Groups = p.groups(ports)
	}
	if n := top["switch"]; n != nil && p.isTable(n, "[switch]") {
		into.Switch = p.switches(n)
	}
	if n := top["waive"]; n != nil && p.isTable(n, "[waive]") {
		into.Waivers = p.waivers(n)
	}
	if len(into.Groups) == 0 && len(p.errors) == 0 {
		p.failAt(1, `there is no group of ports: add one, such as [ports.gpu] with match.name = "ens*np*"`)
	}
}

func (p *parser) groups(ports *node) (groups []*Group) {
	byMatch := map[string]*Group{}
	for _, n := range ports.children {
		if p.atErrorLimit() {
			break
		}
		if n.isMisplacedGroupKey() {
			p.fail(n, "%s belongs in a named group, such as [ports.gpu]", n)
			continue
		}
		if !p.isTable(n, "[ports.gpu]") {
			continue
		}
		g := p.group(n)
		groups = append(groups, g)
		match := fmt.Sprintf("%q %t", g.Match, g.IPoIB != "")
		if twin := byMatch[match]; twin == nil {
			byMatch[match] = g
		} else if !n.faulty {
			p.fail(n,
				"groups %s and %s have the same match, and a port can be in only one", clip(twin.Name), clip(g.Name))
		}
	}
	return groups
}
