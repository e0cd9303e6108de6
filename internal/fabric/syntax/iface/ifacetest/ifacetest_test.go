package ifacetest

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
)

func TestContains(t *testing.T) {
	got := decode(t, []byte(`{"mtu": 9000, "pfc": [3, 4], "trust": null, "ets": {"0": 50, "3": 50}}`))
	for want, contained := range map[string]bool{
		`{"mtu": 9000, "trust": null}`: true,
		`{"ets": {"3": 50, "4": "?"}}`: true,
		`{"ecn": "?"}`:                 true,
		`{"mtu": 1500}`:                false,
		`{"mtu": "?"}`:                 false,
		`{"pfc": [3]}`:                 false,
		`{"ecn": null}`:                false,
		`{"ets": {"4": 50}}`:           false,
	} {
		if Contains(got, decode(t, []byte(want))) != contained {
			t.Errorf("%s: want %v", want, contained)
		}
	}
}

func TestRunTakesRemarksInAnyOrder(t *testing.T) {
	d := &fabric.Dialect{
		PortName: func(typed string) (string, bool) { return typed, true },
		Read: func(text string) (*fabric.Switch, error) {
			ports := []*fabric.Port{{Name: "e1", Channel: text}}
			return &fabric.Switch{Ports: ports, Remarks: []fabric.Remark{{Line: 7}, {Line: 2}}}, nil
		},
	}
	Run(t, d, "e1", []Case{{Name: "channel", Text: "po5", Want: `{"channel": "po5"}`, Remarks: []fabric.Line{2, 7}}})
}
