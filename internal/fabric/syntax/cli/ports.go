package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
)

// A Role is what a kind of interface is for.
type Role uint8

// The roles. A subinterface, such as Ethernet1/1.100, is Logical whatever its kind.
const (
	Physical Role = iota
	Aggregate
	VLAN
	Logical
)

// A Kind is one type of interface in a dialect.
type Kind struct {
	Name    string // as printed before the number, with its space if it has one
	Slashed string // printed in place of Name before a number such as 1/1, if that differs
	Alias   string // a typed form that is no abbreviation of Name, such as "tf"
	Role    Role
}

// Kinds lists a dialect's types of interface. An abbreviation means the first that it fits.
type Kinds []Kind

// A InterfaceName is an interface of any role, under its one proper name.
type InterfaceName struct {
	Name   string
	Role   Role
	Number int // the last in its name: a port channel's or a VLAN's id
}

// expand lists the interfaces that text names, in any spelling; it is nil if that is not all that text holds.
func (k Kinds) expand(text string, most int) []InterfaceName {
	words := strings.Fields(text)
	e := expander{kinds: k, budget: &budget{steps: most}}
	if ports, taken := e.read(nil, words); taken == len(words) {
		return ports
	}
	return nil
}

// Spell gives an interface's proper name, or name itself if it is none of these kinds.
func (k Kinds) Spell(name string) string {
	if port, ok := k.One(name); ok {
		return port.Name
	}
	return name
}

// Of returns the kind that a word such as "Eth1/x" begins with, or nil.
func (k Kinds) Of(word string) *Kind {
	kind, _ := k.cut(word)
	return kind
}

// PhysicalName gives the proper name of the one physical port that typed names.
func (k Kinds) PhysicalName(typed string) (string, bool) {
	if port, ok := k.One(typed); ok && port.Role == Physical {
		return port.Name, true
	}
	return "", false
}

// One returns the interface that text names, if it names just one. It expands no range.
func (k Kinds) One(text string) (InterfaceName, bool) {
	if ports := k.expand(text, 1); len(ports) == 1 {
		return ports[0], true
	}
	return InterfaceName{}, false
}

// cut takes a type's name, such as "Eth", "port-channel" or "100GE", off a word.
func (k Kinds) cut(word string) (kind *Kind, rest string) {
	_, letters, _ := cutNumber(word)
	if letters == "" || !isLetter(letters[0]) {
		return nil, word
	}
	end := len(word) - len(letters)
	for end < len(word) && (isLetter(word[end]) || word[end] == '-') {
		end++
	}
	for i := range k {
		if hasPrefixFold(k[i].Name, word[:end]) || strings.EqualFold(k[i].Alias, word[:end]) {
			return &k[i], word[end:]
		}
	}
	return nil, word
}

// maxDepth is the most numbers in a name: chassis/slot/port:lane.subinterface.
const maxDepth = 5

// A position is the numbers of a name, each but the first with the sign before it.
type position struct {
	numbers [maxDepth]int
	signs   [maxDepth]byte
	depth   int
}

func cutPosition(s string) (p position, rest string, ok bool) {
	for {
		if p.numbers[p.depth], s, ok = cutNumber(s); !ok {
			return p, s, false
		}
		if p.depth++; p.depth == maxDepth || s == "" || s[0] != '/' && s[0] != ':' && s[0] != '.' {
			return p, s, true
		}
		p.signs[p.depth], s = s[0], s[1:]
	}
}

// under completes a position that leaves out the leading numbers of base: the 16 of "1/1-16".
func (p position) under(base position) position {
	if p.depth >= base.depth {
		return p
	}
	copy(base.numbers[base.depth-p.depth:], p.numbers[:p.depth])
	return base
}

// An expander turns the interface lists of one file into ports.
type expander struct {
	kinds  Kinds
	budget *budget
	names  map[string]string // so that a name is allocated once, and counted once
}

// read appends the interfaces that words begin with, and returns how many words they took, or 0.
// It knows "1/1-16", "1/1-1/16", "0/0,37-42", "te 0/1 - 5 , te 0/7" and "100ge 1/0/1 to 100ge 1/0/8".
func (e *expander) read(ports []InterfaceName, words []string) ([]InterfaceName, int) {
	c := newCursor(words)
	var kind *Kind
	var previous position
	for required := true; ; required = c.take(",") {
		before := c
		named, first, ok := e.takeName(&c)
		if !ok || named == nil && (!required || kind == nil) {
			if required || !before.whole {
				return nil, 0
			}
			return ports, len(words) - before.left()
		}
		if named != nil {
			kind = named
		} else if first.depth == 1 {
			first = first.under(previous)
		}
		last := first
		if c.takeDash() {
			if named, last, ok = e.takeName(&c); !ok || named != nil && named != kind {
				return nil, 0
			}
		}
		if ports, ok = e.walk(ports, kind, first, last); !ok {
			return nil, 0
		}
		previous = last.under(first)
	}
}

// takeName takes a position, and the type before it if there is one.
func (e *expander) takeName(c *cursor) (kind *Kind, p position, ok bool) {
	kind, rest := e.kinds.cut(c.word)
	if kind != nil {
		c.advance(rest)
	}
	p, rest, ok = cutPosition(c.word)
	c.advance(rest)
	return kind, p, ok
}

// walk appends every interface from first to last. Where a range runs over
// several numbers, as in "1/1/1:1-1/1/8:4", its ends tell how many lanes a port has.
func (e *expander) walk(ports []InterfaceName, kind *Kind, first, last position) ([]InterfaceName, bool) {
	const usualLanes = 4
	if first.depth == 1 && last.depth == 2 && last.signs[1] == '/' { // "Ethernet1-4/1"
		first.numbers[1], first.signs[1], first.depth = last.numbers[1], '/', 2
	}
	last = last.under(first)
	if first.signs != last.signs || slices.Compare(first.numbers[:], last.numbers[:]) > 0 {
		return nil, false
	}
	var lowest, highest [maxDepth]int
	for i := range first.depth {
		a, b := first.numbers[i], last.numbers[i]
		switch {
		case a == b:
			lowest[i], highest[i] = a, a
		case a < b:
			lowest[i], highest[i] = min(a, 1), b
		default:
			lowest[i], highest[i] = min(b, 1), max(a, usualLanes)
		}
	}
	for p := first; ; {
		if len(ports) == fabric.MaxPorts {
			e.budget.refuse("an interface range has more than %d ports", fabric.MaxPorts)
		}
		if !e.budget.spend(1) {
			return nil, false
		}
		ports = append(ports, e.port(kind, &p))
		if p == last {
			return ports, true
		}
		i := p.depth - 1
		for ; p.numbers[i] == highest[i]; i-- {
			p.numbers[i] = lowest[i]
		}
		p.numbers[i]++
	}
}

func (e *expander) port(kind *Kind, p *position) InterfaceName {
	var storage [64]byte
	spelt := append(storage[:0], kind.Name...)
	if kind.Slashed != "" && p.signs[1] == '/' {
		spelt = append(spelt[:0], kind.Slashed...)
	}
	for i := range p.depth {
		if i > 0 {
			spelt = append(spelt, p.signs[i])
		}
		spelt = strconv.AppendInt(spelt, int64(p.numbers[i]), 10)
	}
	name, seen := e.names[string(spelt)]
	if !seen {
		if e.names == nil {
			e.names = map[string]string{}
		}
		name = string(spelt)
		if e.names[name] = name; len(e.names) > fabric.MaxPorts {
			e.budget.refuse("the file names more than %d interfaces", fabric.MaxPorts)
		}
	}
	port := InterfaceName{name, kind.Role, p.numbers[p.depth-1]}
	if p.signs[p.depth-1] == '.' {
		port.Role = Logical
	}
	return port
}
