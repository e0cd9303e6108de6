package state

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/internal/userfile"
)

// Saved is what the service goes by.
type Saved struct {
	Policy   []byte         `json:"policy"` // nil if there is none
	Deferred plan.Deferrals `json:"deferred,omitempty"`
}

// SavedPolicy gives the saved policy's text, or nil if there is none.
func (s *Store) SavedPolicy() ([]byte, error) {
	source, err := text.ReadRegular(s.PolicyPath, policy.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return source, err
}

// IsSaved reports whether p is the saved policy, or a copy that means the same.
func (s *Store) IsSaved(p *policy.Policy) bool {
	saved, _ := s.SavedPolicy()
	source, err := p.MovedTo(s.PolicyPath)
	return err == nil && bytes.Equal(saved, source)
}

// A Generation changes whenever apply or rollback saves a policy, but not when someone edits it.
// It is zero until the first save.
type Generation uint64

// Generation gives that of the saved policy.
func (s *Store) Generation() (_ Generation, exists bool, err error) {
	return load[Generation](s, generationFile)
}

// SaveGeneration is for the service, which puts the file back when it is lost.
func (s *Store) SaveGeneration(generation Generation) error {
	return save(s, generationFile, generation)
}

// A Pending is a saved policy that is ready to be put in place.
type Pending struct {
	store *Store
	next  Saved
	file  *userfile.Pending // nil if the policy is to be removed
}

// Stage does all of saving that is likely to fail, so that a full or read-only /etc shows before any port is written.
// The caller always calls Discard.
func (s *Store) Stage(next Saved) (*Pending, error) {
	pending := &Pending{store: s, next: next}
	err := makeDir(filepath.Dir(s.PolicyPath))
	if err == nil && next.Policy != nil {
		pending.file, err = userfile.Stage(s.PolicyPath, next.Policy)
	}
	return pending, err
}

// Discard drops what Commit has not put in place. It does nothing on a nil Pending.
func (p *Pending) Discard() {
	if p != nil && p.file != nil {
		p.file.Discard()
	}
}

// Removes reports whether Commit leaves no saved policy.
func (p *Pending) Removes() bool { return p.next.Policy == nil }

// Commit replaces the saved policy. It returns where it has kept the one that was there, if that was another.
func (p *Pending) Commit() (keptAs string, err error) {
	s := p.store
	keptAs, err = s.keepReplaced(p.next.Policy)
	if err != nil {
		return "", fmt.Errorf("keep a copy of %s: %w", s.PolicyPath, err)
	}
	// These come first: if we die here, the service rereads a policy that is still whole.
	// The generation is random, so that it is new to the service even if the last one was lost.
	if err := errors.Join(s.SaveGeneration(Generation(rand.Uint64()|1)), s.SaveDeferrals(p.next.Deferred)); err != nil {
		return "", err
	}
	if p.file != nil {
		return keptAs, p.file.Commit()
	}
	target, err := userfile.Target(s.PolicyPath)
	if err != nil {
		return "", err
	}
	return keptAs, removeIfThere(target)
}

// ReplacedDir is the folder that keeps each policy which apply or rollback has replaced.
func (s *Store) ReplacedDir() string { return filepath.Join(filepath.Dir(s.PolicyPath), "replaced") }

// keepReplaced copies the saved policy as it is at this moment, edits included. Each text is kept once.
func (s *Store) keepReplaced(next []byte) (path string, err error) {
	source, err := s.SavedPolicy()
	if err != nil || source == nil || bytes.Equal(source, next) {
		return "", err
	}
	sum := sha256.Sum256(source)
	suffix := fmt.Sprintf("-%x.toml", sum[:4])
	copies, _ := filepath.Glob(policy.Literal(s.ReplacedDir()) + "/*" + suffix)
	for _, earlier := range copies {
		if kept, _ := os.ReadFile(earlier); bytes.Equal(kept, source) {
			return earlier, nil
		}
	}
	info, err := os.Stat(s.PolicyPath)
	if err == nil {
		err = makeDir(s.ReplacedDir())
	}
	if err != nil {
		return "", err
	}
	path = filepath.Join(s.ReplacedDir(), time.Now().UTC().Format("20060102T150405Z")+suffix)
	return path, renameio.WriteFile(path, source, info.Mode(),
		renameio.WithTempDir(s.ReplacedDir()), renameio.WithStaticPermissions(info.Mode()))
}
