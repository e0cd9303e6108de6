package apply

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/policy"
)

// Saved is what the service goes by.
type Saved struct {
	Policy   []byte          `json:"policy"`             // nil if there is none
	Deferred []host.Identity `json:"deferred,omitempty"` // the ports whose disruptive steps wait for a boot
}

func (s Saved) equal(other Saved) bool {
	return bytes.Equal(s.Policy, other.Policy) && slices.Equal(s.Deferred, other.Deferred)
}

// Deferred lists the ports on which apply --defer has put steps off.
func (s *Store) Deferred() (ports []host.Identity, err error) {
	_, err = load(s, deferredFile, &ports)
	return ports, err
}

// Generation changes whenever apply or rollback saves a policy, but not when someone edits it.
func (s *Store) Generation() (n uint64, err error) {
	_, err = load(s, generationFile, &n)
	return n, err
}

func (s *Store) saved() (saved Saved, err error) {
	if saved.Policy, err = os.ReadFile(s.PolicyPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return saved, err
	}
	saved.Deferred, err = s.Deferred()
	return saved, err
}

// prepare does all of saving that is likely to fail, so that a full or
// read-only /etc shows before any port is written. discard is always called.
func (s *Store) prepare(next Saved) (commit func() error, discard func(), err error) {
	dir := filepath.Dir(s.PolicyPath)
	replace, discard := func() error { return removeIfThere(s.PolicyPath) }, func() {}
	if err := makeDir(dir); err != nil {
		return nil, nil, err
	}
	// A run that was killed leaves its staged copy behind.
	stale, _ := filepath.Glob(policy.Literal(filepath.Join(dir, "."+filepath.Base(s.PolicyPath))) + "[0-9]*")
	for _, path := range stale {
		_ = os.Remove(path)
	}
	if next.Policy != nil {
		file, err := stage(s.PolicyPath, next.Policy)
		if err != nil {
			return nil, nil, err
		}
		replace, discard = file.CloseAtomicallyReplace, func() { _ = file.Cleanup() }
	}
	return func() error {
		// These come first: if we die here, the service rereads a policy that is still whole.
		generation, _ := s.Generation()
		if err := errors.Join(save(s, generationFile, generation+1), save(s, deferredFile, next.Deferred)); err != nil {
			return err
		}
		if err := replace(); err != nil {
			return err
		}
		return syncDir(dir)
	}, discard, nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
