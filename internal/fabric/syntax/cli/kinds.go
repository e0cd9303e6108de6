package cli

import "strings"

// A Role is what a kind of interface is for.
type Role uint8

// These are the roles. A subinterface, such as Ethernet1/1.100, is Logical whatever its kind.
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

// An InterfaceName is an interface of any role, under its one proper name.
type InterfaceName struct {
	Name   string
	Role   Role
	Number int // the last number in the name: a port channel's or a VLAN's id
}

// One returns the interface that text names, if it names just one. It expands no range.
func (k Kinds) One(text string) (InterfaceName, bool) {
	if names := k.expand(text, 1); len(names) == 1 {
		return names[0], true
	}
	return InterfaceName{}, false
}

// Spell gives the proper name of an interface, or typed itself if that is of none of these kinds.
func (k Kinds) Spell(typed string) string {
	if one, ok := k.One(typed); ok {
		return one.Name
	}
	return typed
}

// PhysicalName gives the proper name of the one physical port that typed names.
func (k Kinds) PhysicalName(typed string) (string, bool) {
	if one, ok := k.One(typed); ok && one.Role == Physical {
		return one.Name, true
	}
	return "", false
}

// Of returns the kind that a word such as "Eth1/x" begins with, or nil.
func (k Kinds) Of(word string) *Kind {
	kind, _ := k.cut(word)
	return kind
}

// expand lists the interfaces that text names, in any spelling.
// It gives nil if there are more than most, or if text holds anything else.
func (k Kinds) expand(text string, most int) []InterfaceName {
	words := strings.Fields(text)
	if names, taken := newExpander(k, &budget{steps: most}).read(words); taken == len(words) {
		return names
	}
	return nil
}

// cut takes the name of a kind, such as "Eth", "port-channel" or "100GE", off a word.
// The kind is nil if the word begins with none.
func (k Kinds) cut(word string) (kind *Kind, rest string) {
	_, rest, _ = cutNumber(word)
	if rest == "" || !isLetter(rest[0]) {
		return nil, word
	}
	for rest != "" && (isLetter(rest[0]) || rest[0] == '-') {
		rest = rest[1:]
	}
	typed := strings.TrimSuffix(word, rest)
	for i := range k {
		if hasPrefixFold(k[i].Name, typed) || strings.EqualFold(k[i].Alias, typed) {
			return &k[i], rest
		}
	}
	return nil, word
}

// at names the interface of this kind at a position.
func (k *Kind) at(p position) InterfaceName {
	prefix := k.Name
	if k.Slashed != "" && p.signs[1] == '/' {
		prefix = k.Slashed
	}
	name := InterfaceName{Name: p.after(prefix), Role: k.Role, Number: p.numbers[p.depth-1]}
	if p.signs[p.depth-1] == '.' {
		name.Role = Logical
	}
	return name
}
