package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var testKinds = Kinds{
	{Name: "Ethernet"}, {Name: "TenGigabitEthernet "}, {Name: "twentyFiveGigE ", Alias: "tf"}, {Name: "100GE"},
	{Name: "port-channel", Role: Aggregate},
}

// A trace records the handlers that ran.
type trace struct {
	ports  string
	events []string
}

func names(ports []InterfaceName) string {
	var all []string
	for _, p := range ports {
		all = append(all, p.Name)
	}
	return strings.Join(all, ",")
}

func testGrammar() *Grammar[*trace] {
	note := func(what string) func(*trace, *Line) {
		return func(t *trace, l *Line) {
			event := fmt.Sprintf("%d:%s %s", l.Number, what, l.Args[0].Word)
			if what == "dscp" {
				event = fmt.Sprint(l.Number, ":dscp ", slices.Collect(l.Args[0].Set.All()), l.Args[1].N)
			}
			if strings.HasSuffix(what, "?") {
				event = fmt.Sprintf("%d:%s", l.Number, what)
			}
			if l.No {
				event += "(no)"
			}
			if what == "mtu" {
				event += "@" + t.ports
			}
			t.events = append(t.events, event)
		}
	}
	g := NewGrammar[*trace](testKinds)
	port := g.Block("interface [range] <ports> >>", func(t *trace, l *Line) { t.ports = names(l.Args[0].Ports) })
	port.On("[no] mtu ; <68-9216> [force]", note("mtu"))
	port.On("map <word>", note("bind"))
	port.On("mtu ?", note("mtu?"))
	definition := g.Block("map <word>", note("define"))
	definition.On("dscp <dscps> to class <0-7>", note("dscp"))
	definition.On("dscp ?", note("dscp?"))
	definition.On("?", note("any?"))
	g.On("class-map <word>", note("class-map"))
	g.Skip("interface ...", "line ...")
	return g
}

func TestRead(t *testing.T) {
	const mtu2 = "2:mtu 9000@Ethernet1"
	for name, c := range map[string]struct{ text, want string }{
		"indented":        {"interface Ethernet1\n mtu 9000\nmtu 1500\n", "2:mtu 9000@Ethernet1"},
		"flat":            {"interface Ethernet1\nmtu 9000\ninterface mgmt0\nmtu 1500\n", mtu2},
		"abbreviated":     {"INT e 1\r\nMT 9000\r\n", mtu2},
		"old Mac":         {"int e1\rmtu 9000\r", mtu2},
		"no-break spaces": {"int e1\n\u00a0mtu\u00a09000 // jumbo\n", mtu2},
		"exit":            {"int e1\nmtu 9000\nexit\nmap a\n", mtu2 + "|4:define a"},
		"inner exit":      {"int e1\n vrrp 1\n  exit\n mtu 9000\n", "4:mtu 9000@Ethernet1"},
		"negations": {"int e1\nno mtu\nundo mtu 9000\ndefault mtu\n",
			"2:mtu (no)@Ethernet1|3:mtu 9000(no)@Ethernet1|4:mtu (no)@Ethernet1"},
		"not understood":      {"int e1\nmtu 99999\nmtu\n", "2:mtu?|3:mtu?"},
		"comment in a block":  {"int e1\n map a\n!\n mtu 9000\nmap a\n", "2:bind a|4:mtu 9000@Ethernet1|5:define a"},
		"separator when flat": {"int e1\nmap a\n!\nmap a\n", "2:bind a|4:define a"},
		"prompts": {"a(config)# int e1\nOS10 (conf-if-eth1)#mtu 9000\na(config)# map a\n",
			mtu2 + "|3:define a"},
		"Onyx prompt": {"a [standalone: master] (config) # int e1\n" +
			"a [standalone: master] (config interface ethernet 1) # mtu 9000\n", mtu2},
		"Huawei prompts": {"[~a-b] int e1\n[*a-b-Ethernet1]mtu 9000\n[*a-b] map a\n", mtu2 + "|3:define a"},
		"refused": {"a(config)# int e1\na(conf-if)# mtu 9000\na(conf-if)# mtu 9100\n" +
			"      ^\n% Error: no.\n", mtu2},
		"show output": {"a# show interface\ninterface Ethernet1\nMTU 1500\na# sh run\nint e1\n mtu 9000\n",
			"6:mtu 9000@Ethernet1"},
		"pager, backspaces":    {"int e1\n--More--\b\b\b\b\b\b\b\b        \b\b\b\b\b\b\b\b mtu 9000\n", mtu2},
		"pager, escapes":       {"int e1\n  ---- More ----\x1b[42D                \x1b[42D mtu 9000\n", mtu2},
		"pager, CR":            {"int e1\n\x1b[7m--More--\x1b[m\r\x1b[K mtu 9000\n", mtu2},
		"pager, copied":        {"int e1\n  ---- More ----[42D     [42D mtu 9000\n", mtu2},
		"pager, then a prompt": {"[~Dev] int e1\n  ---- More ----[*Dev-Ethernet1] mtu 9000\n", mtu2},
		"prose":                {"a(config)# int e1\na(conf-if)# mtu 9000\nMTU is now set.\n", mtu2},
		"banner":               {"banner motd ^C\nint e2\nmtu 1500\n^C\nint e1\nmtu 9000\n", "6:mtu 9000@Ethernet1"},
		"banner to EOF":        {"banner login\nmap a\nEOF\nmap b\n", "4:define b"},
		"banner without end":   {"banner motd %\nmap a\n", "2:define a"},
		"one-line form": {"interface ethernet 1-2 mtu 9000 force\ninterface e 3 no mtu\nno interface e 4 mtu\nmtu 1500",
			"1:mtu 9000@Ethernet1,Ethernet2|2:mtu (no)@Ethernet3|3:mtu (no)@Ethernet4"},
		"lists": {"map a\n dscp 0-1, 4 to 5 af31,EF to class 3\n dscp 64 to class 1\n",
			"1:define a|2:dscp [0 1 4 5 26 46] 3|3:dscp?"},
		"wrapped":       {"map a\ndscp 1 to class\n3\n", "1:define a|2:dscp [1] 3"},
		"any line":      {"map a\n odd\nusername a password b\n", "1:define a|2:any?"},
		"whole keyword": {"class a\nclass-m b\n", "2:class-map b"},
		"foreign block": {"line vty\n map a\nmap b\n", "3:define b"},
	} {
		var got trace
		if err := testGrammar().Read(c.text, &got); err != nil || strings.Join(got.events, "|") != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got.events, err, c.want)
		}
	}
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"Et1-2,7":                     "Ethernet1,Ethernet2,Ethernet7",
		"eth 1/1-2":                   "Ethernet1/1,Ethernet1/2",
		"ethernet1/1/1-1/1/2,1/1/9:1": "Ethernet1/1/1,Ethernet1/1/2,Ethernet1/1/9:1",
		"e1/1/1:1-1/1/2:2":            "Ethernet1/1/1:1,Ethernet1/1/1:2,Ethernet1/1/2:1,Ethernet1/1/2:2",
		"e1/4-2/1":                    "Ethernet1/4,Ethernet2/1",
		"Et1/1-2/1":                   "Ethernet1/1,Ethernet2/1",
		"Et1-2/1":                     "Ethernet1/1,Ethernet2/1",
		"te 0/0,37 - 38 , tf 1/8/1": "TenGigabitEthernet 0/0,TenGigabitEthernet 0/37," +
			"TenGigabitEthernet 0/38,twentyFiveGigE 1/8/1",
		"100ge 1/0/1 to 100GE1/0/2 Po3": "100GE1/0/1,100GE1/0/2,port-channel3",
		"e5-1":                          "",
		"e1,":                           "",
		"e1/1-1/2:4":                    "",
		"e1x":                           "",
		"loopback0":                     "",
	} {
		if got := names(testKinds.expand(text, 100)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"interface range e1-1000000000\n", "line 1: an interface range has more than"},
		{"interface e1/1-8000\ninterface e2/1-8000\ninterface e3/1-8000\n", "line 3: the file names more than"},
		{"interface range e1-8000\n" + strings.Repeat("mtu 1\n", 1000), "repeat commands"},
		{strings.Repeat("interface range e1-8000 description nothing\n", 300), "repeat commands"},
	} {
		if err := testGrammar().Read(c.text, &trace{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestQuoteStopsAtSecrets(t *testing.T) {
	l := NewScanner("qos map x username admin password hunter2").Next()
	if got := l.Quote(); got != "qos map x ..." {
		t.Errorf("got %q", got)
	}
}

func TestStripTerminal(t *testing.T) {
	for _, c := range []struct {
		raw, want string
		prompted  bool
	}{
		{"  mtu 9216;", "  mtu 9216;", false},
		{"admin@leaf1# set mtu 9216\r", "set mtu 9216", true},
		{"leaf1 # show run", "show run", true},
		{"shutdown # for now", "shutdown # for now", false},
		{"[edit interfaces]", "[edit interfaces]", false},
		{"---(more 12%)---  mtu 9216;", "  mtu 9216;", false},
		{"--More--^H^H^[[42D mtu 9216", "mtu 9216", false},
		{"--More--\r\tmtx\bu", "    mtu", false},
	} {
		if got, prompted := StripTerminal(c.raw); got != c.want || prompted != c.prompted {
			t.Errorf("%q: got %q, %v; want %q, %v", c.raw, got, prompted, c.want, c.prompted)
		}
	}
}

func TestParseSet(t *testing.T) {
	const refused = 0
	for text, want := range map[string]Set{
		"3": 0b1000, "0-2, 5": 0b100111, "0 to 1 7": 0b10000011,
		"": refused, "8": refused, "3-1": refused, "1,": refused, "1x": refused, "1 to": refused,
	} {
		if got, ok := ParseSet(text, 7); ok != (want != refused) || ok && got != want {
			t.Errorf("%q: got %b, %v; want %b", text, got, ok, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a(config)# int range e1/1-2/4, po 1\n mtu 9000\n--More--\b\x1b[2D\n" +
		"map a\n dscp 1-3 to class\n2\nbanner motd #\n#")
	g := testGrammar()
	f.Fuzz(func(t *testing.T, text string) {
		if err := g.Read(text, &trace{}); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Error(err)
		}
	})
}
