//go:build vm

package nic_test

import (
	"slices"
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/test/nic"
)

// The quirks that iproute2's dcb cannot show.

func open(t *testing.T, personality nic.Personality, options ...string) *dcb.Client {
	t.Helper()
	if err := nic.Add("eth0", personality, options...); err != nil {
		t.Fatal(err)
	}
	client, err := dcb.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestMlx5GivesControlToFirmwareOnModeZero(t *testing.T) {
	client := open(t, nic.Mlx5)
	if err := client.SetMode("eth0", 0); err != nil {
		t.Fatal(err)
	}
	if got, err := nic.Get("eth0"); err != nil || got.Mode != 0x0c {
		t.Errorf("got mode %#x, %v; want 0x0c", got.Mode, err)
	}
}

func TestQedeReportsItsPeer(t *testing.T) {
	state, err := open(t, nic.Qede, "peer_pfc=5", "peer_roce_v1=5").Get("eth0")
	if err != nil {
		t.Fatal(err)
	}
	if pfc := state.Peer.PFC; pfc == nil || pfc.Enabled != 1<<5 {
		t.Errorf("got peer PFC %+v, want priority 5", pfc)
	}
	if state.Peer.ETS == nil {
		t.Error("got no peer ETS")
	}
	want := []dcb.App{{Selector: dcb.SelectEtherType, Protocol: 0x8915, Priority: 5}}
	if !slices.Equal(state.Peer.Apps, want) {
		t.Errorf("got peer entries %v, want %v", state.Peer.Apps, want)
	}
}
