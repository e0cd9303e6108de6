package cli

import (
	"slices"
	"strings"
)

// Abbreviates reports whether word is keyword, or two or more of its first letters, in any case.
func Abbreviates(word, keyword string) bool {
	return len(word) >= min(2, len(keyword)) && hasPrefixFold(keyword, word)
}

// abbreviatesOneOf reports whether word is one of the keywords or an abbreviation of one.
func abbreviatesOneOf(word string, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return Abbreviates(word, keyword) })
}

// isOneOf reports whether word is one of the keywords, spelt in full in any case.
func isOneOf(word string, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool {
		return len(word) == len(keyword) && strings.EqualFold(word, keyword)
	})
}

// hasPrefixFold is strings.HasPrefix, blind to case.
func hasPrefixFold(s, prefix string) bool {
	return len(prefix) <= len(s) && strings.EqualFold(s[:len(prefix)], prefix)
}

func trimIndent(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool       { return 'a' <= c && c <= 'z' || isUpper(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
