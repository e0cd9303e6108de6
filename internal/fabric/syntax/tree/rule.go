// Package tree holds the configuration of a switch that keeps it as a tree of
// paths, as Junos and NVUE do. A schema says which paths matter; the rest,
// passwords among them, are dropped as they are read.
package tree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
)

// Kind is the shape of what follows a keyword.
type Kind uint8

// The kinds.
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
	Rules []Rule
	// Beside has the keywords that may stand in place of a List's key.
	Beside []Rule
	// Open passes over the keywords that Rules lacks; otherwise they are not understood.
	Open bool
	// Inline lets the statement go on with another keyword of the parent.
	Inline bool
	// Steps is what a statement that is not understood here could affect; 0 is the parent's.
	Steps fabric.Step
	// Valid, if set, tells the values and keys that are understood.
	Valid func(word string) bool
	// Max, if not 0, says that the value is a number up to it.
	Max int
	// Expand, if set, gives the keys that a range stands for, and none if it is no range.
	Expand func(word string) ([]string, error)
}

// exact gives the rule of a keyword that is spelt in full.
func exact(rules []Rule, word string) *Rule {
	for i := range rules {
		if rules[i].Word == word {
			return &rules[i]
		}
	}
	return nil
}

// Find gives the rule of a keyword, in any letter case, or of the only one that it abbreviates.
func (r *Rule) Find(word string) *Rule {
	if found := exact(r.Rules, word); found != nil || len(word) < 2 {
		return found
	}
	var found *Rule
	matches := 0
	for i := range r.Rules {
		full := r.Rules[i].Word
		if len(full) < len(word) || !strings.EqualFold(full[:len(word)], word) {
			continue
		}
		if found, matches = &r.Rules[i], matches+1; len(full) == len(word) {
			return found
		}
	}
	if matches != 1 {
		return nil
	}
	return found
}

func (r *Rule) accepts(word string) bool {
	if r.Max != 0 {
		n, err := strconv.Atoi(word)
		return err == nil && 0 <= n && n <= r.Max
	}
	return r.Valid == nil || r.Valid(word)
}

// OneOf reports whether word is among the choices.
func OneOf(word string, choices ...string) bool { return slices.Contains(choices, word) }
