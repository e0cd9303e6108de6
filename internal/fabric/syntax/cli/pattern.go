package cli

import (
	"slices"
	"strings"
)

type termKind uint8

const (
	keywordTerm termKind = iota
	wordTerm
	numberTerm
	setTerm
	dscpsTerm
	vlansTerm
	portsTerm
	unlessTerm // !keyword
	mayEndTerm // ;
	anyTerm    // ...
	inlineTerm // >>
	doubtTerm  // ?
)

// noArg is the index of a term that captures nothing.
const noArg = -1

// A term is one element of a pattern.
type term struct {
	kind     termKind
	keywords []string
	bounds   Span
	arg      int
}

// A pattern is compiled into one form for each choice of its optional parts.
type pattern struct {
	forms             [][]term
	args              int
	positive, negated bool
}

// compile panics on a malformed pattern, which is a mistake in a dialect's table.
func compile(source string) pattern {
	p := pattern{positive: true, negated: strings.HasSuffix(source, "?")}
	if rest, ok := strings.CutPrefix(source, "[no] "); ok {
		source, p.negated = rest, true
	} else if rest, ok := strings.CutPrefix(source, "no "); ok {
		source, p.positive, p.negated = rest, false, true
	}
	tokens := strings.Fields(strings.NewReplacer("[", " [ ", "]", " ] ").Replace(source))
	if p.forms, tokens = p.sequence(tokens); len(tokens) > 0 || p.args > maxArgs {
		panic("cli: malformed pattern " + source)
	}
	return p
}

// sequence compiles tokens up to a closing bracket, and returns those from it on.
func (p *pattern) sequence(tokens []string) (forms [][]term, rest []string) {
	forms = [][]term{nil}
	for len(tokens) > 0 && tokens[0] != "]" {
		var endings [][]term
		if tokens[0] == "[" {
			endings, tokens = p.sequence(tokens[1:])
			endings = append(endings, nil)
		} else {
			endings = [][]term{{p.term(tokens[0])}}
		}
		tokens = tokens[1:]
		var longer [][]term
		for _, form := range forms {
			for _, ending := range endings {
				longer = append(longer, slices.Concat(form, ending))
			}
		}
		forms = longer
	}
	return forms, tokens
}

func (p *pattern) term(token string) term {
	if i := slices.Index([]string{";", "...", ">>", "?"}, token); i >= 0 {
		return term{kind: mayEndTerm + termKind(i), arg: noArg}
	}
	if keywords, ok := strings.CutPrefix(token, "!"); ok {
		return term{kind: unlessTerm, keywords: strings.Split(keywords, "|"), arg: noArg}
	}
	name, captured := strings.CutPrefix(strings.TrimSuffix(token, ">"), "<")
	t := term{arg: noArg}
	if captured {
		t.arg = p.args
		p.args++
	}
	switch {
	case !captured || strings.Contains(name, "|"):
		t.keywords = strings.Split(strings.ToLower(strings.TrimSuffix(name, "|")), "|")
	case name == "word":
		t.kind = wordTerm
	case name == "n":
		t.kind, t.bounds = numberTerm, Span{0, hugeNumber}
	case name == "dscps":
		t.kind, t.bounds = dscpsTerm, Span{0, 63}
	case name == "vlans":
		t.kind, t.bounds = vlansTerm, Span{1, 4095}
	case name == "ports":
		t.kind = portsTerm
	default:
		t.kind = numberTerm
		bounds, list := strings.CutSuffix(name, ",")
		if readList([]string{bounds}, Span{0, hugeNumber}, cutNumber, func(s Span) { t.bounds = s }) == 0 || list && t.bounds.Last > 63 {
			panic("cli: malformed term " + token)
		}
		if list {
			t.kind = setTerm
		}
	}
	return t
}

// A matcher matches the lines of one file against forms.
type matcher struct {
	expander
	vocabulary map[string]bool
	ports      []InterfaceName // storage for a line's first <ports>
	spans      []Span
}

// match fills in l.Args, and returns the words that the form leaves over.
func (m *matcher) match(form []term, l *Line, words []string) (rest []string, ok bool) {
	ports, spans := m.ports[:0], m.spans[:0]
	for i := range form {
		t := &form[i]
		switch {
		case t.kind > mayEndTerm, t.kind == mayEndTerm && l.No && len(words) == 0:
			return words, true
		case t.kind == unlessTerm && l.NextIs(t.keywords...):
			return nil, false
		case t.kind == mayEndTerm, t.kind == unlessTerm:
			continue
		case len(words) == 0:
			return nil, false
		}
		if t.kind == keywordTerm {
			keyword := m.keyword(t.keywords, words[0])
			if keyword == "" {
				return nil, false
			}
			if words = words[1:]; t.arg != noArg {
				l.Args[t.arg] = Arg{Given: true, Word: keyword}
			}
			continue
		}
		arg, taken := Arg{Given: true, Word: words[0]}, 1
		switch t.kind {
		case numberTerm:
			if arg.N, ok = Number(words[0]); !ok || arg.N < t.bounds.First || arg.N > t.bounds.Last {
				taken = 0
			}
		case setTerm:
			taken = readList(words, t.bounds, cutNumber, func(s Span) { arg.Set |= s.set() })
		case dscpsTerm:
			taken = readList(words, t.bounds, cutDSCP, func(s Span) { arg.Set |= s.set() })
		case vlansTerm:
			taken = readList(words, t.bounds, cutNumber, func(s Span) { spans = append(spans, s) })
			arg.Spans, m.spans, spans = spans, spans, nil
		case portsTerm:
			arg.Ports, taken = m.read(ports, words)
			m.ports, ports = arg.Ports, nil
		}
		if taken == 0 {
			return nil, false
		}
		l.Args[t.arg], words = arg, words[taken:]
	}
	return nil, len(words) == 0
}

// keyword returns the one of keywords that word stands for, or "".
func (m *matcher) keyword(keywords []string, word string) string {
	abbreviated := ""
	for _, k := range keywords {
		if !Abbreviates(word, k) {
			continue
		}
		if len(word) == len(k) {
			return k
		}
		if abbreviated == "" && !m.vocabulary[strings.ToLower(word)] && !isDigit(word[0]) {
			abbreviated = k
		}
	}
	return abbreviated
}
