package fabric

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Name returns the switch's host name, or else the name of its file without the extension.
func (s *Switch) Name() string { return cmp.Or(s.Hostname, s.stem()) }

func (s *Switch) stem() string {
	base := filepath.Base(s.File)
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// HasHostname reports whether name is the host name in the file. One of the two may lack the domain.
func (s *Switch) HasHostname(name string) bool { return SameHost(s.Hostname, name) }

// HasFileName reports whether the file is named after name.
func (s *Switch) HasFileName(name string) bool {
	return SameHost(s.stem(), name) || name == filepath.Base(s.File)
}

// SameHost reports whether two host names are equal, but for letter case and a domain that one lacks.
func SameHost(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a != "" && strings.EqualFold(a, b[:len(a)]) && (len(a) == len(b) || b[len(a)] == '.')
}

// Source gives "file:line", or the file alone for line 0.
func (s *Switch) Source(line Line) string {
	if line == 0 {
		return s.File
	}
	return s.File + ":" + strconv.Itoa(int(line))
}

// SamePort reports whether two names can be spellings of one port: the same
// numbers, after kinds of which one abbreviates the other ("Eth1/1", "ethernet 1/1", "1/1").
func SamePort(a, b string) bool {
	kindA, numbersA := splitPortName(a)
	kindB, numbersB := splitPortName(b)
	if numbersA == "" {
		return numbersB == "" && kindA == kindB
	}
	return numbersA == numbersB && (strings.HasPrefix(kindA, kindB) || strings.HasPrefix(kindB, kindA))
}

// OtherPort reports whether two names are certainly of different ports: of one
// kind and numbered the same way. "Ethernet0" and "Eth1/1" may be one port.
func OtherPort(a, b string) bool {
	kindA, numbersA := splitPortName(a)
	kindB, numbersB := splitPortName(b)
	return numbersA != numbersB && strings.Count(numbersA, "/") == strings.Count(numbersB, "/") &&
		(strings.HasPrefix(kindA, kindB) || strings.HasPrefix(kindB, kindA))
}

// splitPortName cuts after the first run of letters: "100GE 1/0/1" is "100ge" and "1/0/1".
func splitPortName(name string) (kind, numbers string) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	name = strings.ToLower(strings.TrimSpace(name))
	rest := strings.TrimLeft(name, "0123456789")
	numbers = strings.TrimLeft(rest, letters)
	if numbers == rest {
		return "", name
	}
	return name[:len(name)-len(numbers)], strings.TrimLeft(numbers, " -")
}

// Names lists the names of ports.
func Names(ports []*Port) []string {
	return text.Map(ports, func(port *Port) string { return port.Name })
}
