// Package userfile replaces the content of a file that a user owns, and leaves the rest as the user made it: links
// stay links, and the file keeps its mode and its owner. A reader sees the old content or the new, never a part.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// newFileMode ignores the umask, since jobs and checks read these files without root.
const newFileMode fs.FileMode = 0o644

// Pending is a file's next content, in a staged copy beside the file.
type Pending struct {
	target string
	staged *renameio.PendingFile
	inUse  *flock.Flock // The lock tells other runs that the staged copy is not a killed run's.
}

// Stage does all of replacing the file at path that is likely to fail, so that a full or read-only disk shows here.
// The file is unchanged until Commit. It need not exist, but its folder must.
func Stage(path string, content []byte) (*Pending, error) {
	pending, err := stage(path, content)
	if err != nil {
		return nil, writeError(path, err)
	}
	return pending, nil
}

func stage(path string, content []byte) (*Pending, error) {
	target, err := Target(path)
	if err != nil {
		return nil, err
	}
	existing, err := os.Stat(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if existing != nil && !existing.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	removeAbandoned(target)

	// The copy is private until it has the file's owner, since the content may hold secrets.
	staged, err := renameio.TempFile(filepath.Dir(target), target)
	if err != nil {
		return nil, err
	}
	pending := &Pending{target: target, staged: staged, inUse: lockOf(staged.Name())}
	// A file system that has no locks can still be written.
	_, _ = pending.inUse.TryLock()
	if err := fill(staged.File, content, existing); err != nil {
		pending.Discard()
		return nil, err
	}
	return pending, nil
}

// fill gives the staged copy its content, and the owner and mode of the existing file, which is nil if there is none.
func fill(staged *os.File, content []byte, existing fs.FileInfo) error {
	if _, err := staged.Write(content); err != nil {
		return err
	}
	mode := newFileMode
	if existing != nil {
		mode = existing.Mode()
		owner := existing.Sys().(*syscall.Stat_t)
		if err := staged.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return fmt.Errorf("cannot keep its owner %d:%d: %w", owner.Uid, owner.Gid, cause(err))
		}
	}
	// The mode comes after the owner, because a change of owner clears the setuid and setgid bits.
	if err := staged.Chmod(mode); err != nil {
		return err
	}
	// Some file systems find out that they are full only when they write back.
	return staged.Sync()
}

// Commit puts the content in place, and returns once it would outlast a power cut.
func (p *Pending) Commit() error {
	defer p.Discard()
	if err := p.staged.CloseAtomicallyReplace(); err != nil {
		return writeError(p.target, err)
	}
	if err := syncFolder(filepath.Dir(p.target)); err != nil {
		return fmt.Errorf("%s was replaced, but may not outlast a power cut: %w", p.target, err)
	}
	return nil
}

// Discard removes the staged copy. It does nothing after Commit, so a caller can defer it.
func (p *Pending) Discard() {
	// A copy that cannot be removed now is removed by the next Stage.
	_ = p.staged.Cleanup()
	_ = p.inUse.Close()
}

// removeAbandoned removes the staged copies of target that killed runs left. A failure only leaves litter.
func removeAbandoned(target string) {
	folder := filepath.Dir(target)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !isStagedCopy(entry, target) {
			continue
		}
		lock := lockOf(filepath.Join(folder, entry.Name()))
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = os.Remove(lock.Path())
		}
		_ = lock.Close()
	}
}

// isStagedCopy recognises the names that renameio gives: a dot, the file's name and a number.
func isStagedCopy(entry fs.DirEntry, target string) bool {
	number, hasPrefix := strings.CutPrefix(entry.Name(), "."+filepath.Base(target))
	_, err := strconv.ParseUint(number, 10, 63)
	return hasPrefix && err == nil && entry.Type().IsRegular()
}

// lockOf returns a lock on a staged copy, which never creates the copy.
func lockOf(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// writeError names the user's file, where err would name the staged copy.
func writeError(path string, err error) error { return fmt.Errorf("write %s: %w", path, cause(err)) }

// cause returns a system call's error without the path that the call was given.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
