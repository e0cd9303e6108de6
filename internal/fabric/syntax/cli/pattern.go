package cli

import (
	"slices"
	"strings"
)

type termKind uint8

const (
	keywordTerm termKind = iota // mtu, in|input, <on|off>
	wordTerm                    // <word>
	numberTerm                  // <n>, <0-7>
	setTerm                     // <0-7,>
	dscpsTerm                   // <dscps>
	vlansTerm                   // <vlans>
	portsTerm                   // <ports>
	unlessTerm                  // !keyword
	mayEndTerm                  // ;
	anyTerm                     // ...
	inlineTerm                  // >>
	doubtTerm                   // ?
)

// A term is one element of a pattern.
type term struct {
	kind     termKind
	keywords []string // of a keywordTerm or an unlessTerm
	bounds   Span     // of the numbers that the term takes
	captures bool     // the term is written <…>, and fills Line.Args[arg]
	arg      int
}

// fixedTerms has the terms that are always spelt the same.
var fixedTerms = map[string]term{
	"<word>":  {kind: wordTerm},
	"<n>":     {kind: numberTerm, bounds: Span{Last: hugeNumber}},
	"<dscps>": {kind: dscpsTerm, bounds: Span{Last: maxDSCP}},
	"<vlans>": {kind: vlansTerm, bounds: Span{First: 1, Last: 4095}},
	"<ports>": {kind: portsTerm},
	";":       {kind: mayEndTerm},
	"...":     {kind: anyTerm},
	">>":      {kind: inlineTerm},
	"?":       {kind: doubtTerm},
}

// A form is a pattern with each of its optional parts either taken or left out.
type form []term

// A pattern is the compiled syntax of a command.
type pattern struct {
	forms    []form
	args     int  // how many values it captures
	positive bool // it matches a line that is not negated
	negated  bool // it matches a line that is negated
}

// compile panics on a malformed pattern, which is a mistake in a dialect's table.
func compile(source string) *pattern {
	command, mayNegate := strings.CutPrefix(source, "[no] ")
	mustNegate := strings.HasPrefix(source, "no ")
	if mustNegate {
		command = source[len("no "):]
	}
	p := &pattern{positive: !mustNegate, negated: mayNegate || mustNegate || strings.HasSuffix(source, "?")}
	tokens := strings.Fields(strings.NewReplacer("[", " [ ", "]", " ] ").Replace(command))
	p.forms, tokens = p.sequence(tokens)
	if len(tokens) > 0 || p.args > maxArgs {
		panic("cli: malformed pattern " + source)
	}
	return p
}

// sequence compiles tokens up to a closing bracket, and returns the tokens from that bracket on.
func (p *pattern) sequence(tokens []string) (forms []form, rest []string) {
	forms = []form{nil}
	for ; len(tokens) > 0 && tokens[0] != "]"; tokens = tokens[1:] {
		var endings, longer []form
		if tokens[0] == "[" {
			endings, tokens = p.sequence(tokens[1:])
			endings = append(endings, nil) // the part may be left out
		} else {
			endings = []form{{p.term(tokens[0])}}
		}
		for _, start := range forms {
			for _, ending := range endings {
				longer = append(longer, slices.Concat(start, ending))
			}
		}
		forms = longer
	}
	return forms, tokens
}

// term compiles one token, and gives it the next index in Line.Args if it captures.
func (p *pattern) term(token string) term {
	t := parseTerm(token)
	t.captures = token[0] == '<'
	if t.captures {
		t.arg = p.args
		p.args++
	}
	return t
}

func parseTerm(token string) term {
	if t, ok := fixedTerms[token]; ok {
		return t
	}
	if keywords, ok := strings.CutPrefix(token, "!"); ok {
		return term{kind: unlessTerm, keywords: strings.Split(keywords, "|")}
	}
	if token[0] != '<' || strings.Contains(token, "|") {
		return term{kind: keywordTerm, keywords: strings.Split(strings.ToLower(strings.Trim(token, "<|>")), "|")}
	}
	bounds, isList := strings.CutSuffix(strings.Trim(token, "<>"), ",")
	spans := Spans(bounds, Span{Last: hugeNumber})
	if len(spans) != 1 || isList && spans[0].Last > maxInSet {
		panic("cli: malformed term " + token)
	}
	if isList {
		return term{kind: setTerm, bounds: spans[0]}
	}
	return term{kind: numberTerm, bounds: spans[0]}
}
