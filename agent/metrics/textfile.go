package metrics

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/roce-host/roce-host/agent/finding"
)

const (
	// textfileAge is how old the counters in the file get.
	textfileAge = 15 * time.Second
	// stopTimeout is how long the file waits for a stopping service to say so.
	stopTimeout = 2 * time.Second
)

// KeepTextfile rewrites a file for node_exporter until ctx ends. It then writes it once more, from the
// service's last Snapshot, and returns. That file stays, and shows that the service is gone.
func (e *Exporter) KeepTextfile(ctx context.Context, path string) {
	for ctx.Err() == nil {
		snapshot := e.service.Snapshot()
		e.updateTextfile(path, fresh)
		select {
		case <-ctx.Done():
		case <-time.After(textfileAge):
		case <-snapshot.Superseded:
			// The pause lets the cached page expire, and bounds the cost of a burst of passes.
			sleep(ctx, fresh)
		}
	}
	e.awaitLastSnapshot()
	e.updateTextfile(path, 0)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// awaitLastSnapshot goes by the warning, and not by the order of events: the last Snapshot may be there
// already, or may follow that of a pass which was still running.
func (e *Exporter) awaitLastSnapshot() {
	timeout := time.After(stopTimeout)
	for {
		snapshot := e.service.Snapshot()
		if slices.ContainsFunc(snapshot.Findings, isServiceWarning) {
			return
		}
		select {
		case <-snapshot.Superseded:
		case <-timeout:
			return
		}
	}
}

// isServiceWarning reports whether a finding says that the service is not keeping the ports.
func isServiceWarning(f finding.Finding) bool { return f.ID == "service" && f.Status == finding.Warn }

func (e *Exporter) updateTextfile(path string, maxAge time.Duration) {
	// Until its first pass, this process may yet be turned away by a service that owns the file.
	if !e.service.Snapshot().At.IsZero() {
		e.service.Trouble("the metrics are not written to "+path, e.write(path, maxAge))
	}
}

func (e *Exporter) write(path string, maxAge time.Duration) error {
	text, err := e.render(maxAge)
	if err != nil {
		return err
	}
	const mode = 0o644
	err = renameio.WriteFile(path, text, mode,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	// The temporary file's name would make each failure look new.
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
