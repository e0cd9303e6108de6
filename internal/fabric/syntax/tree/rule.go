package tree

import (
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A Kind is the shape of what follows a keyword.
type Kind uint8

// These are the kinds, each with what follows its keyword.
const (
	Branch Kind = iota // more keywords
	List               // a key, then more keywords
	Leaf               // one value, which replaces the one before
	Flag               // nothing
	Set                // values, which add to those before
	Log                // one range, kept in order with the deletions so that it needs no expanding
	Skip               // anything: it does not bear on RoCE
)

// A Rule describes one keyword of a schema.
type Rule struct {
	Word  string // "" in a Leaf whose value comes with no keyword
	Kind  Kind
	Rules []Rule // the keywords that may follow
	// Beside has the keywords that may stand in place of a List's key.
	Beside []Rule
	// Open passes over the keywords that Rules lacks; otherwise they are not understood.
	Open bool
	// Harmless has the keywords that are passed over with all that follows them, as those of Skip rules are.
	Harmless []string
	// Only, if set, reports whether a key of a List matters. The other entries are passed over.
	Only func(key string) bool
	// Inline lets the statement go on with another keyword of the parent.
	Inline bool
	// Steps is what a statement that is not understood here could affect; 0 means the same as for the parent.
	Steps fabric.Step
	// Valid, if set, reports whether a value or a key is understood.
	Valid func(word string) bool
	// Max, if not 0, says that the value is a number from 0 to Max.
	Max int
	// Expand, if set, gives the keys that a range stands for, and none if the word is not understood.
	Expand func(word string) ([]string, error)
}

// exact gives the rule of a keyword that is spelt in full, or nil.
func exact(rules []Rule, word string) *Rule {
	for i := range rules {
		if rules[i].Word == word {
			return &rules[i]
		}
	}
	return nil
}

// Find gives the rule of a keyword, in any letter case, or of the only one that it abbreviates, or nil.
func (r *Rule) Find(word string) *Rule {
	if found := exact(r.Rules, word); found != nil || len(word) < 2 {
		return found
	}
	var abbreviated []*Rule
	for i := range r.Rules {
		switch rule := &r.Rules[i]; {
		case !cli.Abbreviates(word, rule.Word):
		case len(word) == len(rule.Word):
			return rule
		default:
			abbreviated = append(abbreviated, rule)
		}
	}
	if len(abbreviated) != 1 {
		return nil
	}
	return abbreviated[0]
}

// accepts reports whether a value or a key is understood.
func (r *Rule) accepts(word string) bool {
	if r.Max != 0 {
		n, err := strconv.Atoi(word)
		return err == nil && 0 <= n && n <= r.Max
	}
	return r.Valid == nil || r.Valid(word)
}

// OneOf reports whether word is among the choices.
func OneOf(word string, choices ...string) bool { return slices.Contains(choices, word) }
