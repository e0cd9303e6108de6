package cli

// hugeNumber stands for any number that is too long to be meant.
const hugeNumber = 1 << 40

const maxDSCP = 63

// A cutter takes a number, in some notation, off the start of s.
type cutter func(s string) (n int, rest string, ok bool)

// Number reads a word that is a decimal number and nothing else.
func Number(word string) (int, bool) {
	n, rest, ok := cutNumber(word)
	return n, ok && rest == "" && n < hugeNumber
}

// DSCP reads a word that is one DSCP, by number or by name.
func DSCP(word string) (int, bool) {
	n, rest, ok := cutDSCP(word)
	return n, ok && rest == "" && n <= maxDSCP
}

// cutNumber takes the leading digits off s.
func cutNumber(s string) (n int, rest string, ok bool) {
	for rest = s; rest != "" && isDigit(rest[0]); rest = rest[1:] {
		n = min(n*10+int(rest[0]-'0'), hugeNumber)
	}
	return n, rest, len(rest) < len(s)
}

// cutDSCP takes a DSCP off s, as a number or by its name in RFC 2474, 2597 or 3246.
func cutDSCP(s string) (n int, rest string, ok bool) {
	const expeditedForwarding = 46
	switch {
	case hasPrefixFold(s, "cs"):
		n, rest, ok = cutNumber(s[len("cs"):])
		return n * 8, rest, ok
	case hasPrefixFold(s, "af"):
		n, rest, ok = cutNumber(s[len("af"):])
		class, drop := n/10, n%10
		return class*8 + drop*2, rest, ok && between(class, 1, 4) && between(drop, 1, 3)
	case hasPrefixFold(s, "ef"):
		return expeditedForwarding, s[len("ef"):], true
	case hasPrefixFold(s, "default"):
		return 0, s[len("default"):], true
	}
	return cutNumber(s)
}
