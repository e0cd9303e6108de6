package mqc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

func describe(t fabric.Treatment) string {
	amount := fmt.Sprintf("%s %d%%", t.Rate, t.Percent)
	if t.Action == fabric.Rewrite {
		amount = fmt.Sprint(t.DSCP.Value, t.DSCP.Known())
	}
	on := fmt.Sprintf("%d", t.On.DSCPs)
	if t.On.All {
		on = "all"
	}
	if t.On.Maybe {
		on += "?"
	}
	return fmt.Sprintf("%s %s on %s", t.Action, amount, on)
}

func TestTreatments(t *testing.T) {
	const classMaps = "class-map a\n match dscp 26\nclass-map both\n match dscp 24,26\nclass-map tag\n match cos 3\n"
	for _, c := range []struct{ classes, want string }{
		{"class a\npolice cir 1 gbps bc 200 ms conform transmit violate drop", "police 1G 0% on [26]"},
		{"class a\npolice cir 1 gbps pir 2000 mbps", "police 2G 0% on [26]"},
		{"class a\npolice 5000000000", "police 5G 0% on [26]"},
		{"class a\npolice cir percent 10", "police 0G 10% on [26]"},
		{"class a\npolice rate 100 pps", "police 0G 0% on [26]"},
		{"class a\npolice aggregate shared", "police 0G 0% on [26]"},
		{"class a\npolice 1 gbps\nno police", ""},
		{"class a\nset dscp cs1", "rewrite 8 true on [26]"},
		{"class a\nset precedence 1", "rewrite 0 false on [26]"},
		{"class a\nclass both\nset dscp 0", "rewrite 0 true on [24]"},
		{"class tag\nclass a\nset dscp 0", "rewrite 0 true on [26]?"},
		{"class class-default\nset dscp 0", "rewrite 0 true on all"},
		{"class tag\nset cos 3", ""},
		{"class tag\nset cos 0", "rewrite 0 false on []?"},
		{"class missing", "police 0G 0% on all?"},
	} {
		g := cli.NewGrammar[*reader](nil)
		Commands(g, "set qos-group ; <0-7>")
		r := new(reader)
		if err := g.Read(classMaps+"policy-map in\n"+c.classes, r); err != nil {
			t.Fatal(err)
		}
		var described []string
		for _, treatment := range r.TreatmentsOf(&r.Switch, fabric.State("in", 1)) {
			described = append(described, describe(treatment))
		}
		if got := strings.Join(described, "; "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.classes, got, c.want)
		}
	}
}
