package iface

import (
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

func TestThresholdsInUnits(t *testing.T) {
	for maxUnit, want := range map[string]fabric.Fact[fabric.Thresholds]{
		"mbytes":   fabric.State(fabric.Thresholds{Min: 150_000, Max: 3_000_000, Probability: 7}, 9),
		"segments": {},
	} {
		l := &cli.Line{Number: 9}
		copy(l.Args[:], []cli.Arg{{N: 150}, {Word: "kbytes"}, {N: 3}, {Word: maxUnit}, {N: 7}})
		if got := ThresholdsInUnits(l); got != want {
			t.Errorf("%s: got %+v, want %+v", maxUnit, got, want)
		}
	}
}

func TestMarksPointsAtTheLineToEdit(t *testing.T) {
	attached := fabric.State("profile", 20)
	profile := WRED{Object: Object{Line: 5}}
	if got := profile.Marks(attached); got != fabric.Assume(false, 5) {
		t.Errorf("without ECN: got %+v, want the head of the profile", got)
	}
	profile.ECN = fabric.State(true, 6)
	if got := profile.Marks(attached); got != fabric.State(true, 20) {
		t.Errorf("with ECN: got %+v, want the line that attaches the profile", got)
	}
}

func TestNegatingOneShareLeavesTheOther(t *testing.T) {
	strict := fabric.Share{Strict: true}
	share := fabric.State(strict, 1)
	SetShare(&share, fabric.Share{}, &cli.Line{Number: 2, No: true})
	if share != fabric.State(strict, 1) {
		t.Errorf(`after "no bandwidth": got %+v, want strict`, share)
	}
	SetShare(&share, strict, &cli.Line{Number: 3, No: true})
	if share != (fabric.Fact[fabric.Share]{Line: 3}) {
		t.Errorf(`after "no priority": got %+v, want it undetermined`, share)
	}
}
