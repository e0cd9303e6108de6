//go:build ruleguard

// Package lint has the rules of style that no stock linter holds. golangci-lint loads them through gocritic.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// initialiser keeps actions out of the place where a reader expects only what the condition tests.
func initialiser(m dsl.Matcher) {
	m.Match(
		`if $init; $_ { $*_ }`,
		`if $init; $_ { $*_ } else { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $init; { $*_ }`,
		`switch $init; $_ { $*_ }`,
	).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `)).
		At(m["init"]).
		Report(`an initialiser only declares what its condition tests; put this on a line of its own`)
}
