package cli

import (
	"fmt"
	"slices"
)

// An open block is a mode that the file has entered and not left.
type openBlock[R any] struct {
	mode     *Mode[R]
	indent   int  // of its opener
	indented bool // its lines stand further right, so the first that does not ends it
	typed    bool // its opener had a prompt
	ports    int  // how many interfaces each of its lines acts on
}

// A reading is the progress through one file.
type reading[R any] struct {
	matcher
	state R
	stack []openBlock[R]
}

// Read hands each command of text to its handler, with state. It fails only on
// a file that is past the limits.
func (g *Grammar[R]) Read(text string, state R) error {
	scanner := NewScanner(text)
	r := reading[R]{
		matcher: matcher{expander: expander{kinds: g.kinds, budget: &scanner.budget}, vocabulary: g.vocabulary},
		state:   state,
		stack:   []openBlock[R]{{mode: &g.Mode, indent: unknownIndent}},
	}
	for l := scanner.Next(); l != nil; l = scanner.Next() {
		if l.top {
			r.stack = r.stack[:1]
		}
		if (g.Intercept == nil || !g.Intercept(state, l)) && !l.Output && !r.navigate(l) {
			r.command(l)
		}
		if err := scanner.budget.err; err != nil {
			return fmt.Errorf("line %d: %w", l.Number, err)
		}
	}
	return nil
}

// navigate follows the commands that only move between modes.
func (r *reading[R]) navigate(l *Line) bool {
	if l.No || len(l.Words) > 2 {
		return false
	}
	word, alone := l.Words[0], len(l.Words) == 1
	switch {
	case alone && (Abbreviates(word, "exit") || Abbreviates(word, "quit") || word == "q"):
		// An indented exit may be that of an inner block that we do not know.
		if b := r.stack[len(r.stack)-1]; len(r.stack) > 1 && (!b.indented || l.indent <= b.indent) {
			r.stack = r.stack[:len(r.stack)-1]
		}
	case alone && (equalFold(word, "end") || equalFold(word, "return")),
		len(word) >= len("sys") && Abbreviates(word, "system-view") && (alone || len(word) > len("system")),
		len(word) >= len("conf") && Abbreviates(word, "configure"):
		r.stack = r.stack[:1]
	default:
		return false
	}
	return true
}

// followIndent closes the blocks that l stands outside of, and reports whether
// it is indented under the one that remains.
func (r *reading[R]) followIndent(l *Line) (inside bool) {
	if l.indent == unknownIndent {
		return false
	}
	for i := 1; i < len(r.stack); i++ {
		if b := r.stack[i]; b.indented && l.indent <= b.indent || l.indent < b.indent && r.stack[i-1].indented {
			r.stack = r.stack[:i]
		}
	}
	b := &r.stack[len(r.stack)-1]
	inside = b.indent != unknownIndent && l.indent > b.indent
	b.indented = b.indented || inside
	return inside
}

func (r *reading[R]) command(l *Line) {
	inside := r.followIndent(l)
	innermost := r.stack[len(r.stack)-1].mode
	if inside && innermost.foreign {
		return
	}
	depth, found, rest := r.choose(l, inside)
	if found != nil && found.endsWith(doubtTerm) && (r.isProse(l) || r.unwrap(l, depth)) {
		return
	}
	switch {
	case found != nil:
		r.run(l, depth, found, rest)
	case inside && innermost.anyLine != nil && l.Spend(r.stack[len(r.stack)-1].ports):
		innermost.anyLine(r.state, l)
	}
}

// isProse reports whether l is a sentence between typed commands, as guides have: "Bandwidth is set like this:".
func (r *reading[R]) isProse(l *Line) bool {
	return r.stack[len(r.stack)-1].typed && !l.Prompted && l.Text[0] != lower(l.Text[0])
}

// choose finds the rule for a line, and the depth of the block that it belongs to.
func (r *reading[R]) choose(l *Line, inside bool) (depth int, found *rule[R], rest []string) {
	innermost := len(r.stack) - 1
	// After a bare "!", a command that the top level knows too is the top level's.
	if l.separated && !inside && innermost > 0 && (!r.stack[innermost].indented || l.indent == unknownIndent && !l.Prompted) {
		if found, rest = r.stack[0].mode.find(&r.matcher, l, l.Words); found != nil && found.do != nil && !found.endsWith(doubtTerm) {
			return 0, found, rest
		}
	}
	doubted := -1
	for depth = innermost; depth >= 0; depth-- {
		found, rest = r.stack[depth].mode.find(&r.matcher, l, l.Words)
		switch {
		case found == nil:
		case inside && depth == innermost:
			return depth, found, rest
		case found.endsWith(doubtTerm):
			if doubted < 0 && !inside && !r.stack[innermost].mode.foreign {
				doubted = depth
			}
		case !inside || found.do != nil:
			return depth, found, rest
		}
	}
	if doubted < 0 {
		return 0, nil, nil
	}
	found, rest = r.stack[doubted].mode.find(&r.matcher, l, l.Words) // outer modes have overwritten its Args
	return doubted, found, rest
}

// unwrap runs a command that a narrow page or terminal has broken over two lines.
func (r *reading[R]) unwrap(l *Line, depth int) bool {
	next := l.scanner.peek()
	if next == nil || next.Prompted || next.No || next.Number != l.Number+1 {
		return false
	}
	joined := *l
	joined.Words = slices.Concat(l.Words, next.Words)
	found, rest := r.stack[depth].mode.find(&r.matcher, &joined, joined.Words)
	if found == nil || found.do == nil || len(rest) > 0 || !isDigit(next.Words[0][0]) && !r.vocabulary[next.Words[0]] {
		r.stack[depth].mode.find(&r.matcher, l, l.Words) // the attempt has reused the storage of its Args
		return false
	}
	l.scanner.Next()
	r.run(&joined, depth, found, nil)
	return true
}

func (r *reading[R]) run(l *Line, depth int, found *rule[R], rest []string) {
	ports := r.stack[depth].ports
	if !found.endsWith(doubtTerm) || found.opens != nil {
		r.stack = r.stack[:depth+1]
	}
	for {
		if found.do != nil && !l.Spend(ports) {
			return
		}
		for i := range found.args {
			ports = max(ports, len(l.Args[i].Ports))
		}
		if !found.endsWith(inlineTerm) || len(rest) == 0 {
			break
		}
		if found, rest = r.inline(l, found, rest); found == nil {
			return
		}
	}
	if found.do != nil {
		found.do(r.state, l)
	}
	if found.opens != nil && !l.No {
		r.stack = append(r.stack, openBlock[R]{mode: found.opens, indent: l.indent, typed: l.Prompted, ports: ports})
	}
}

// inline enters a block for the rest of the line alone, and finds the rule for that rest.
func (r *reading[R]) inline(l *Line, opener *rule[R], words []string) (*rule[R], []string) {
	no, toDefault := l.No, l.Default // they belong to the inner command
	if l.No, l.Default = false, false; opener.do != nil {
		opener.do(r.state, l)
	}
	if l.No, l.Default = no, toDefault; !no && len(words) > 1 {
		if l.No, l.Default = negation(words[0]); l.No {
			words = words[1:]
		}
	}
	return opener.opens.find(&r.matcher, l, words)
}
