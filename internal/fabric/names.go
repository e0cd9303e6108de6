package fabric

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Name is the switch's host name, or else its file's.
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

// Find returns the port that typed names, in any spelling that fits only one, or nil.
func (s *Switch) Find(typed string) *Port {
	proper, isPort := typed, false
	if s.Dialect.PortName != nil {
		if name, ok := s.Dialect.PortName(typed); ok {
			proper, isPort = name, true
		}
	}
	for _, fits := range []func(*Port) bool{
		func(p *Port) bool { return p.Name == typed },
		func(p *Port) bool { return slices.Contains(p.Aliases, typed) },
		func(p *Port) bool { return strings.EqualFold(p.Name, proper) },
		func(p *Port) bool {
			same := func(name string) bool { return SamePort(name, typed) }
			return same(p.Name) || slices.ContainsFunc(p.Aliases, same)
		},
	} {
		if i := slices.IndexFunc(s.Ports, fits); i >= 0 && !slices.ContainsFunc(s.Ports[i+1:], fits) {
			return s.Ports[i]
		}
	}
	if isPort && s.Unnamed != nil {
		return s.Unnamed(proper)
	}
	return nil
}

// Select finds the ports that --port's values name, or gives Listed if there are none.
func (s *Switch) Select(typed []string) (ports []*Port, err error) {
	names, err := ExpandPorts(typed)
	if err != nil || len(names) == 0 {
		return s.Listed(), err
	}
	for _, name := range names {
		port := s.Find(name)
		if port == nil {
			return nil, s.NoSuchPort(name)
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// NoSuchPort is the error for a name that Find does not know.
func (s *Switch) NoSuchPort(typed string) error {
	const longest = 200
	ports := cmp.Or(text.Fold(Names(s.Ports)), "none")
	if len(ports) > longest {
		ports = ports[:longest] + "..."
	}
	return fmt.Errorf("%s has no port %q; it has %s", s.File, typed, ports)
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

// Listed gives the named ports or, in a file that has only switch-wide lines, one that stands for all.
func (s *Switch) Listed() []*Port {
	if len(s.Ports) == 0 && s.Unnamed != nil {
		if port := s.Unnamed(AnyPort); port != nil {
			return []*Port{port}
		}
	}
	return s.Ports
}

// Names lists the names of ports.
func Names(ports []*Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}
