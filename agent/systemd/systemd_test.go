package systemd

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roce-host/roce-host/agent"
)

func TestNotifications(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notify")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "3600000000")

	s := &Supervisor{}
	s.Starting(time.Minute)
	for range 2 { // The second time, these have nothing new to say.
		s.Status("keeping 1 port")
		s.Alive()
	}
	s.Reloading()
	s.Ready()
	s.Stopping()
	for _, want := range []string{
		"EXTEND_TIMEOUT_USEC=70000000", "STATUS=keeping 1 port", "WATCHDOG=1", "RELOADING=1\nMONOTONIC_USEC=",
		"READY=1", "STOPPING=1",
	} {
		message := make([]byte, 100)
		n, _, err := socket.ReadFrom(message)
		if err != nil || !strings.HasPrefix(string(message[:n]), want) {
			t.Fatalf("got %q, %v; want %q", message[:n], err, want)
		}
	}
}

func TestOutsideSystemd(t *testing.T) {
	for _, name := range []string{"NOTIFY_SOCKET", "JOURNAL_STREAM", "WATCHDOG_USEC"} {
		t.Setenv(name, "")
	}
	var plain strings.Builder
	Journal{Plain: &plain}.Write(agent.LogEntry{Message: "a line", Fields: map[string]string{"PORT": "ens1"}})
	if plain.String() != "a line\n" || StartedAtBoot() || new(Supervisor).AliveInterval() != 0 {
		t.Errorf("it logged %q, and a boot is %t", plain.String(), StartedAtBoot())
	}
}
