package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/setting"
)

// A Store is the files that outlast a run. All but the policy are gone after a
// reboot, as the settings are.
type Store struct {
	Dir        string
	PolicyPath string
}

// SystemStore is the host's own.
func SystemStore() *Store { return &Store{Dir: "/run/roce-host", PolicyPath: policy.DefaultPath} }

const (
	lockFile       = "lock"
	doubtsFile     = "doubts.json"
	deferredFile   = "deferred.json"
	generationFile = "generation.json"
	serviceFile    = "service.json"
	undoFile       = "undo.json"
	unfinishedFile = "undo-unfinished.json"
)

// Lock makes the caller the only writer, until it calls unlock or dies. If
// another has the lock, it calls waiting once, and waits until ctx ends.
func (s *Store) Lock(ctx context.Context, waiting func()) (unlock func(), err error) {
	lock := flock.New(filepath.Join(s.Dir, lockFile))
	locked, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDir(s.Dir); err == nil {
			locked, err = lock.TryLock()
		}
	}
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only root can change ports: %w", err)
	case err != nil:
		return nil, fmt.Errorf("take the lock on %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}

// makeDir ignores the umask, since check reads these folders without root.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// stage writes a file's next content beside it, to be put in place later or never.
func stage(path string, content []byte) (*renameio.PendingFile, error) {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(content); err != nil {
		return nil, errors.Join(err, file.Cleanup())
	}
	return file, nil
}

// load reports whether the file exists.
func load[T any](s *Store, name string, into *T) (bool, error) {
	path := filepath.Join(s.Dir, name)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return false, fmt.Errorf("%s is damaged (%w); remove it to go on without it", path, err)
	}
	return true, nil
}

func save[T any](s *Store, name string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := stage(filepath.Join(s.Dir, name), content)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	return file.CloseAtomicallyReplace()
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *Store) remove(name string) error { return removeIfThere(filepath.Join(s.Dir, name)) }

type doubted struct {
	Port     host.Identity  `json:"port"`
	Settings setting.Doubts `json:"settings"`
}

// Doubts gives the settings whose last write failed in a way that reading cannot show.
func (s *Store) Doubts() (plan.Doubts, error) {
	var list []doubted
	_, err := load(s, doubtsFile, &list)
	doubts := plan.Doubts{}
	for _, d := range list {
		doubts[d.Port] = d.Settings
	}
	return doubts, err
}

func (s *Store) saveDoubts(doubts plan.Doubts) error {
	var list []doubted
	for port, settings := range doubts {
		if len(settings) > 0 {
			list = append(list, doubted{port, settings})
		}
	}
	if list == nil {
		return s.remove(doubtsFile)
	}
	return save(s, doubtsFile, list)
}
