//go:build vm

package property

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/test/nic"
)

// An appEntry is one of the kernel's APP entries, in the words of iproute2's dcb.
type appEntry struct {
	table    string // such as "dscp-prio"
	protocol string
	priority int
}

// listedApps asks iproute2 for the port's APP entries.
func listedApps(t *testing.T) (entries []appEntry) {
	t.Helper()
	if observe(t)[0].Personality == nic.NoDCB {
		return nil
	}
	output, err := exec.Command("dcb", "-N", "app", "show", "dev", port).Output()
	must(t, err)
	for line := range strings.Lines(string(output)) {
		table, pairs, _ := strings.Cut(line, " ")
		for pair := range strings.FieldsSeq(pairs) {
			protocol, priority, _ := strings.Cut(pair, ":")
			entries = append(entries, appEntry{table, protocol, number(t, priority)})
		}
	}
	return entries
}

func number(t *testing.T, digits string) int {
	t.Helper()
	n, err := strconv.Atoi(digits)
	must(t, err)
	return n
}

// missingFrom counts the entries of all that are not among some.
func missingFrom(all, some []appEntry) int {
	return len(slices.DeleteFunc(slices.Clone(all), func(e appEntry) bool { return slices.Contains(some, e) }))
}

// observeWithApps returns the port's state and its APP entries. The generic NIC has no
// hook for those, so its state is filled in with the effect that they would have.
func observeWithApps(t *testing.T) (portState, []appEntry) {
	t.Helper()
	state, entries := observe(t)[0], listedApps(t)
	if state.Personality != nic.Generic {
		return state, entries
	}
	for _, entry := range entries {
		switch entry.table {
		case "dscp-prio":
			state.Trust = "dscp"
			state.DSCP[number(t, entry.protocol)] += uint8(entry.priority)
		case "dgram-port-prio":
			state.RoCEv2 = entry.priority
		default:
			state.RoCEv1 = entry.priority
		}
	}
	return state, entries
}
