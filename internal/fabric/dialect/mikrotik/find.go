package mikrotik

import (
	"regexp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// A query is the condition of a "find": it holds if all the terms of one of its alternatives do.
type query [][]term

// A term compares a property with a value.
type term struct {
	name, operator, value string
	pattern               *regexp.Regexp // pattern is the value of the operator ~.
}

// parseFind reads "[find where name=a or name=b]".
func parseFind(text string) (query, bool) {
	inner, isBracketed := within(text, "[", "]")
	words := fields(inner)
	if !isBracketed || len(words) == 0 || words[0] != "find" {
		return nil, false
	}
	return parseQuery(words[1:])
}

func parseQuery(words []string) (query, bool) {
	const longest = 256
	q := query{nil}
	for _, w := range words {
		switch w {
		case "where", "and", "&&":
		case "or", "||":
			q = append(q, nil)
		default:
			t, ok := parseTerm(w)
			if !ok || len(words) > longest || len(w) > longest {
				return nil, false
			}
			q[len(q)-1] = append(q[len(q)-1], t)
		}
	}
	return q, true
}

func parseTerm(text string) (t term, ok bool) {
	const operators = "=!~<>"
	if name, isNegated := strings.CutPrefix(text, "!"); isNegated {
		return term{name: name, operator: "=", value: no}, !strings.ContainsAny(name, operators+"(")
	}
	end := strings.IndexAny(text, operators)
	if end <= 0 {
		return term{name: text, operator: "=", value: yes}, end < 0
	}
	raw := strings.TrimLeft(text[end:], operators)
	t.name, t.operator = text[:end], text[end:len(text)-len(raw)]
	t.value, ok = literal(raw)
	if t.operator == "~" && ok {
		var err error
		t.pattern, err = regexp.CompilePOSIX(t.value)
		return t, err == nil
	}
	return t, ok && slices.Contains([]string{"=", "!=", "<", "<=", ">", ">="}, t.operator)
}

// names returns the name that each alternative asks for, or nil if one of them asks for none.
func (q query) names(key string) (names []string) {
	for _, terms := range q {
		i := slices.IndexFunc(terms, func(t term) bool {
			return t.operator == "=" && (t.name == key || t.name == "default-name")
		})
		if i < 0 {
			return nil
		}
		names = append(names, terms[i].value)
	}
	return names
}

// matches tests an item. The answer is not sure if it rests on something that only the switch knows.
func (q query) matches(m *menu, it *item) (matches, sure bool) {
	sure = true
	for _, terms := range q {
		all, allSure := true, true
		for _, t := range terms {
			holds, known := t.holds(m, it)
			all = all && (holds || !known)
			allSure = allSure && known
		}
		if all && allSure {
			return true, true
		}
		sure = sure && !all
	}
	return false, sure
}

func (t term) holds(m *menu, it *item) (holds, sure bool) {
	got, known := t.valueIn(m, it)
	switch {
	case !known:
		return false, false
	case t.pattern != nil:
		return t.pattern.MatchString(got), true
	case t.operator == "=" || t.operator == "!=":
		return (got == t.value) == (t.operator == "="), !isPartOf(t.value, got)
	}
	a, isNumber := cli.Number(got)
	b, isBound := cli.Number(t.value)
	holds = a == b && strings.HasSuffix(t.operator, "=") || a != b && a < b == strings.HasPrefix(t.operator, "<")
	return holds, isNumber && isBound
}

func (t term) valueIn(m *menu, it *item) (text string, known bool) {
	if v, isSet := it.lookup(t.name); isSet {
		return v.text, true
	}
	if t.name == "dynamic" || t.name == "default" {
		return no, true
	}
	p, known := m.property(t.name)
	return p.initial, known || t.name == "comment"
}

// isPartOf reports whether a value is one of several in a list. No manual says whether "find" takes that as equal.
func isPartOf(value, list string) bool {
	const largest = 65535
	if value == list || !strings.ContainsAny(list, ",-") {
		return false
	}
	if n, isNumber := cli.Number(value); isNumber {
		spans := cli.Spans(list, cli.Span{Last: largest})
		return slices.ContainsFunc(spans, func(s cli.Span) bool { return s.First <= n && n <= s.Last })
	}
	return slices.Contains(strings.Split(list, ","), value)
}

// search returns the items that a query finds.
func (c *config) search(m *menu, q query) (found []*item, sure bool) {
	candidates := c.tables[m.table].items
	if names := q.names(m.key); names != nil {
		candidates = nil
		for _, name := range names {
			if it := c.named(m.table, name); it != nil {
				candidates = append(candidates, it)
			}
		}
	}
	terms := 1
	for _, alternative := range q {
		terms += len(alternative)
	}
	sure = c.spend(len(candidates) * terms)
	for i := 0; sure && i < len(candidates); i++ {
		var matches bool
		matches, sure = q.matches(m, candidates[i])
		if matches {
			found = append(found, candidates[i])
		}
	}
	return found, sure
}
