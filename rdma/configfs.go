package rdma

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNoConfigfs means that /sys/kernel/config/rdma_cm is missing.
var ErrNoConfigfs = errors.New("configfs is not mounted, or the rdma_cm module is not loaded")

// RemoveConfigfs removes the directory of the port's device from configfs, whoever made it, so that rdma_cm
// can be unloaded. The defaults keep their values. It is no error if the directory is not there.
func (f FS) RemoveConfigfs(p Port) error {
	device := f.configfsPath(p)
	if err := unix.Rmdir(device); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "rmdir", Path: device, Err: err}
	}
	return nil
}

func (f FS) configfsPath(p Port) string { return f.path("sys/kernel/config/rdma_cm", p.Device) }

// inConfigfs calls use with the port's directory. Other processes make and remove the device's directory at any
// moment, even under an open file, so it tries again while files are missing. A lock would not do: the vendors'
// scripts take none, and a suspended holder would stop everybody else.
func (f FS) inConfigfs(p Port, use func(dir string) error) (err error) {
	const (
		attempts     = 100
		longestPause = 10 * time.Millisecond
	)
	for range attempts {
		err = f.tryInConfigfs(p, use)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		// The pause is random so that two processes do not get in each other's way again.
		time.Sleep(rand.N(longestPause))
	}
	return err
}

// tryInConfigfs makes the device's directory unless it is there, and removes only one that it made.
func (f FS) tryInConfigfs(p Port, use func(dir string) error) error {
	device := f.configfsPath(p)
	dir := filepath.Join(device, "ports", p.number())
	switch err := os.Mkdir(device, 0o755); {
	case errors.Is(err, fs.ErrExist):
		return use(dir)
	case errors.Is(err, fs.ErrNotExist):
		return ErrNoConfigfs
	case err != nil:
		return err
	}
	err := use(dir)
	if err == nil && f.KeepConfigfs {
		return nil
	}
	return cmp.Or(err, f.RemoveConfigfs(p))
}
