package cli_test

import (
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

func TestPortsAndUnknownLines(t *testing.T) {
	g := cli.NewGrammar[*[]string](cli.Kinds{{Name: "Ethernet"}})
	port := g.Block("interface <ports> >>", func(seen *[]string, l *cli.Line) {
		*seen = append(*seen, l.Args[0].Ports[0].Name)
	})
	port.Skip("vrrp ...")
	port.On("?", func(seen *[]string, l *cli.Line) { *seen = append(*seen, l.Keyword()) })
	g.Skip("interface ...", "router ...")
	for text, want := range map[string]string{
		"interface vlan1\n mtu 1\n interface Ethernet1":   "Ethernet1",
		"router ospf\n area 0\n interface Ethernet1":      "",
		"router ospf\n area 0\n!\n interface Ethernet1":   "Ethernet1",
		"router ospf\n   area 0\n interface Ethernet1":    "Ethernet1",
		"interface Ethernet1\n odd SECRET\n S3CRET":       "Ethernet1, odd ..., ...",
		"interface Ethernet1 no odd SECRET":               "Ethernet1, no odd ...",
		"interface Ethernet1\n vrrp 1\n  key SECRET":      "Ethernet1",
		"interface Ethernet1\n vrrp 1\n odd SECRET":       "Ethernet1, odd ...",
		"interface Ethernet1\n vrrp 1\nusername a SECRET": "Ethernet1",
	} {
		var seen []string
		if err := g.Read(text, &seen); err != nil || strings.Join(seen, ", ") != want {
			t.Errorf("%q gives %q and the error %v, want %q", text, seen, err, want)
		}
	}
}
