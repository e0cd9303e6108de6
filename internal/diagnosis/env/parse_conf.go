package env

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// parseNCCL reads nccl.conf, in which each line stands alone.
func parseNCCL(content string, keys []string) (all []statement, _ error) {
	for line := range strings.Lines(content) {
		s := statement{text: line}
		if name, value, assigns := strings.Cut(bare(line), "="); assigns {
			s.key = keyNamed(meantName(name), keys)
			if start := strings.Index(value, "#"); start > 0 && unicode.IsSpace(rune(value[start-1])) {
				s.comment = value[start:]
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// meantName returns the name that the writer of a library's file meant by the text before an "=".
func meantName(typed string) string {
	words := strings.Fields(strings.ToUpper(typed))
	if len(words) > 1 && words[0] == "EXPORT" {
		words = words[1:]
	}
	return strings.Join(words, " ")
}

// IsSectionName reports whether name can head a section of ceph.conf, as "global" and "client.rgw.a-1" can.
func IsSectionName(name string) bool { return regexp.MustCompile(`^[\w.-]+$`).MatchString(name) }

// parseCeph reads ceph.conf. It drops a byte order mark, with which Ceph would refuse the whole file.
func parseCeph(content string, keys []string) (all []statement, _ error) {
	// A backslash takes the next character as it is, so that one before a line ending continues the line.
	// The pattern's groups are the code and the comment.
	statementPattern := regexp.MustCompile(`\A((?:\\\r\n|\\(?s:.)|"[^"\\\n]*"|[^\\#;\n])*)([#;].*)?(?:\n|\z)`)
	section := ""
	line := 1
	for rest := strings.TrimLeft(content, byteOrderMark); rest != ""; {
		match := statementPattern.FindStringSubmatch(rest)
		if match == nil || match[0] == rest && match[2] == "" && isContinued(rest) {
			return nil, errors.New("its last line ends in a backslash")
		}
		s := statement{text: match[0]}
		code := strings.TrimSpace(bare(match[1]))
		name, _, assigns := strings.Cut(code, "=")
		if heading, isHeading := strings.CutPrefix(code, "["); isHeading {
			section, _, _ = strings.Cut(heading, "]")
		} else if assigns {
			s.key = keyNamed(cephName(name), keys)
		}
		if section == "" && s.key == "" && code != "" {
			return nil, fmt.Errorf("line %d is under no section, such as [global]", line)
		}
		if match[2] != "" {
			space := match[1][len(strings.TrimRight(match[1], " \t")):]
			s.comment = space + strings.TrimRight(match[2], "\r")
		}
		s.section = section
		all = append(all, s)
		rest = rest[len(s.text):]
		line += strings.Count(s.text, "\n")
	}
	return all, nil
}

// isContinued reports whether text ends in a backslash that would join a line added after it.
func isContinued(text string) bool {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	backslashes := len(text) - len(strings.TrimRight(text, `\`))
	return backslashes%2 == 1
}

// cephName spells an option with underscores, for which Ceph also takes spaces and dashes.
func cephName(typed string) string {
	words := strings.FieldsFunc(meantName(typed), func(r rune) bool { return strings.ContainsRune(`_- \`, r) })
	return strings.Join(words, "_")
}
