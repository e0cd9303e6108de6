package metrics

import (
	"context"
	"errors"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// textfileAge is how old the counters in the file get.
const textfileAge = 15 * time.Second

// KeepTextfile rewrites a file for node_exporter until ctx ends, which the caller has it do once the service has
// stopped. It then writes the file once more, and returns. That file stays, and shows that the service is gone.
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
	e.updateTextfile(path, 0)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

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
