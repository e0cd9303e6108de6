package finding

import "testing"

func TestAlarming(t *testing.T) {
	want := map[Status]struct{ always, underStrict bool }{
		Fail: {true, true}, Warn: {false, true}, Unknown: {false, true},
	}
	for _, status := range Statuses() {
		findings := []Finding{{Status: Pass}, {Status: status}}
		if Alarming(findings, false) != want[status].always || Alarming(findings, true) != want[status].underStrict {
			t.Errorf("%s should be alarming as in %+v", status, want[status])
		}
	}
}
