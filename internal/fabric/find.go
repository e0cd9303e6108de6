package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Find returns the port that typed names, in any spelling that fits only one, or nil.
func (s *Switch) Find(typed string) *Port {
	proper, isPort := typed, false
	if s.Dialect.PortName != nil {
		if name, ok := s.Dialect.PortName(typed); ok {
			proper, isPort = name, true
		}
	}
	spellsTyped := func(name string) bool { return SamePort(name, typed) }
	// The tests run from the strictest to the loosest.
	for _, fits := range []func(*Port) bool{
		func(p *Port) bool { return p.Name == typed },
		func(p *Port) bool { return slices.Contains(p.Aliases, typed) },
		func(p *Port) bool { return strings.EqualFold(p.Name, proper) },
		func(p *Port) bool { return spellsTyped(p.Name) || slices.ContainsFunc(p.Aliases, spellsTyped) },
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
		ports = strings.ToValidUTF8(ports[:longest], "") + "..."
	}
	return fmt.Errorf("%s has no port %q; it has %s", s.File, typed, ports)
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
