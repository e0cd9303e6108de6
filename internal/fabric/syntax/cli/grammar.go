package cli

import (
	"slices"
	"strings"
)

// A Grammar is a dialect's commands. Its own Mode is the top level. Once built,
// it may read many files at once. R is the dialect's state while it reads one.
type Grammar[R any] struct {
	Mode[R]
	// Intercept, if set, sees each line first, show output too, and reports whether it took it.
	Intercept func(R, *Line) bool

	kinds Kinds
}

// A Mode is the commands of one kind of block.
type Mode[R any] struct {
	byInitial  [initials][]*rule[R]
	anyLine    func(R, *Line) // the handler of "?" alone
	vocabulary map[string]bool
	foreign    bool // the block is none of our business
}

// initials is the size of the index by first letter.
const initials = 32

func initial(word string) byte { return word[0] % initials } // the same in either case

// A rule is one form of a command.
type rule[R any] struct {
	form              []term
	args              int
	positive, negated bool
	do                func(R, *Line)
	opens             *Mode[R]
}

func (r *rule[R]) endsWith(kind termKind) bool { return r.form[len(r.form)-1].kind == kind }

// NewGrammar returns a grammar with no commands, whose <ports> are of these kinds.
func NewGrammar[R any](kinds Kinds) *Grammar[R] {
	return &Grammar[R]{Mode: Mode[R]{vocabulary: map[string]bool{}}, kinds: kinds}
}

// On adds a command. A pattern begins with a keyword.
func (m *Mode[R]) On(pattern string, do func(R, *Line)) {
	if pattern == "?" {
		m.anyLine = do
		return
	}
	m.add(compile(pattern), do, nil)
}

// Block adds a command that opens a new kind of block, unless it is negated.
// The handler may be nil.
func (m *Mode[R]) Block(pattern string, do func(R, *Line)) *Mode[R] {
	block := &Mode[R]{vocabulary: m.vocabulary}
	m.Opens(pattern, block, do)
	return block
}

// Opens adds another command that opens a kind of block.
func (m *Mode[R]) Opens(pattern string, block *Mode[R], do func(R, *Line)) {
	m.add(compile(pattern), do, block)
}

// Ignore adds commands that, negated or not, have no bearing on RoCE. Only
// those need be listed that a "?" or an outer mode would otherwise take.
func (m *Mode[R]) Ignore(patterns ...string) {
	for _, pattern := range patterns {
		m.add(compile("[no] "+pattern), nil, nil)
	}
}

// Skip adds commands that open a block with no bearing on RoCE, so that its
// lines are not taken for those of the block before it.
func (m *Mode[R]) Skip(patterns ...string) {
	for _, pattern := range patterns {
		m.SkipAfter(pattern, nil)
	}
}

// SkipAfter is Skip with a handler for the opening line.
func (m *Mode[R]) SkipAfter(pattern string, do func(R, *Line)) {
	m.add(compile("[no] "+pattern), do, &Mode[R]{foreign: true})
}

func (m *Mode[R]) add(p pattern, do func(R, *Line), opens *Mode[R]) {
	for _, form := range p.forms {
		for _, t := range form {
			for _, keyword := range t.keywords {
				m.vocabulary[keyword] = true
			}
		}
		if len(form) == 0 || form[0].kind != keywordTerm {
			panic("cli: a pattern does not begin with a keyword")
		}
		r := &rule[R]{form, p.args, p.positive, p.negated, do, opens}
		for _, keyword := range form[0].keywords {
			if rules := &m.byInitial[initial(keyword)]; !slices.Contains(*rules, r) {
				*rules = append(*rules, r)
			}
		}
	}
}

// find returns the mode's first rule for words, and the words that it leaves over.
func (m *Mode[R]) find(matcher *matcher, l *Line, words []string) (*rule[R], []string) {
	for _, r := range m.byInitial[initial(words[0])] {
		keyword := matcher.keyword(r.form[0].keywords, words[0])
		if keyword == "" || r.endsWith(doubtTerm) && strings.HasPrefix(keyword[len(words[0]):], "-") {
			continue // "service timestamps" is no unclear "service-policy"
		}
		if polarity := l.No && r.negated || !l.No && r.positive; !polarity && !r.endsWith(inlineTerm) {
			continue
		}
		clear(l.Args[:r.args])
		if rest, ok := matcher.match(r.form, l, words); ok && (!l.No || r.negated || len(rest) > 0) {
			return r, rest
		}
	}
	return nil, nil
}
