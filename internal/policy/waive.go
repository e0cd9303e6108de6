package policy

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/text"
)

func (p *parser) waivers(table *node) (waivers []Waiver) {
	if !p.isTable(table, "[waive]") {
		return nil
	}
	var ids []string
	for _, id := range finding.IDs() {
		ids = append(ids, string(id))
	}
	seen := map[Waiver]int{}
	table.leaves("", func(key string, n *node) {
		id, port, hasPort := strings.Cut(key, "@")
		id = strings.ToLower(strings.TrimSpace(id))
		w := Waiver{ID: finding.ID(id), Port: p.nameGlob(n, port)}
		switch {
		case p.full():
			return
		case !slices.Contains(ids, id):
			p.fail(n, "there is no finding %q to waive; did you mean %q?", clip(id), text.Nearest(id, ids))
		case hasPort && w.Port == "":
			p.fail(n, "the waiver of %s has no port after its @", id)
		case seen[w] != 0:
			p.fail(n, "%s is already waived on line %d", clip(key), seen[w])
		}
		seen[w] = n.line
		w.Reason, w.Source = strings.TrimSpace(n.text), p.source(n)
		if n.kind != unstable.String || w.Reason == "" {
			p.fail(n, "the waiver of %s must give its reason, as text in quotes", clip(key))
		}
		waivers = append(waivers, w)
	})
	return waivers
}

// Waive returns findings with each failure, warning and unknown that the
// policy accepts marked as waived. A nil policy waives nothing.
func (p *Policy) Waive(findings []finding.Finding) []finding.Finding {
	if p == nil || len(p.Waivers) == 0 {
		return findings
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		if !finding.Alarming(findings[i:i+1], true) {
			continue
		}
		if w := slices.IndexFunc(p.Waivers, func(w Waiver) bool { return w.covers(f) }); w >= 0 {
			findings[i] = p.Waivers[w].applyTo(f)
		}
	}
	return findings
}

func (w Waiver) covers(f finding.Finding) bool {
	return w.ID == f.ID && (w.Port == "" || Globs{w.Port}.Match(f.Port))
}

func (w Waiver) applyTo(f finding.Finding) finding.Finding {
	if f.Message == "" && f.Got+f.Want != "" {
		f.Message = "is " + f.Got + ", should be " + f.Want
	}
	f.Status, f.Fix = finding.Waived, ""
	f.Message = strings.TrimSpace(f.Message + " (waived: " + w.Reason + ")")
	return f
}
