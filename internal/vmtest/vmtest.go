//go:build vm

// Package vmtest holds what the VM tests of several packages share.
package vmtest

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	Fails(t, nil, err)
}

// Fails ends the test unless got is want.
func Fails(t testing.TB, want, got error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// Equal reports a difference.
func Equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Sh runs a script, and returns its output with each run of white space as one blank.
func Sh(t testing.TB, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// Shows fails unless the script prints each of the texts.
func Shows(t testing.TB, script string, texts ...string) {
	t.Helper()
	out := Sh(t, script)
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%s: no %q in %q", script, text, out)
		}
	}
}

// Start runs a program until the test ends.
func Start(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Ifindex finds an interface.
func Ifindex(t testing.TB, name string) int {
	t.Helper()
	link, err := net.InterfaceByName(name)
	Must(t, err)
	return link.Index
}

// OpenFiles counts the process's descriptors.
func OpenFiles(t testing.TB) int {
	t.Helper()
	files, err := os.ReadDir("/proc/self/fd")
	Must(t, err)
	return len(files)
}

const childVariable = "VMTEST_CHILD"

// InChild reports whether this is the second run, which [Rerun] started.
func InChild() bool { return os.Getenv(childVariable) != "" }

// Rerun runs the current test again in a process with other rights or namespaces.
func Rerun(t *testing.T, attr *syscall.SysProcAttr) {
	t.Helper()
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childVariable+"=1")
	cmd.SysProcAttr = attr
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS")) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// Nobody returns the attributes with which Rerun starts an unprivileged process.
func Nobody() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
}
