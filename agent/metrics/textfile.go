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
		superseded := e.service.Snapshot().Superseded
		text, err := e.render()
		if err == nil {
			err = renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
		}
		e.service.Trouble("the metrics are not written to "+path, causeOf(err))
		select {
		case <-ctx.Done():
			return
		case <-time.After(textfileAge):
		case <-superseded:
			time.Sleep(fresh)
		}
	}
}

// causeOf drops the temporary file's name, which would make each failure look new.
func causeOf(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
