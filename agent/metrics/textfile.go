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

// KeepTextfile rewrites a file for node_exporter until ctx ends. The last one
// stays, so that its age shows that the service is gone.
func (e *Exporter) KeepTextfile(ctx context.Context, path string) {
	for {
		// Until its first pass, this process may yet be turned away by a service that owns the file.
		snapshot := e.service.Snapshot()
		if !snapshot.At.IsZero() {
			e.service.Trouble("the metrics are not written to "+path, e.write(path))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(textfileAge):
		case <-snapshot.Superseded:
			time.Sleep(fresh)
		}
	}
}

func (e *Exporter) write(path string) error {
	text, err := e.render()
	if err != nil {
		return err
	}
	err = renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
	// The temporary file's name would make each failure look new.
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
