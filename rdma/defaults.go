package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNoConfigfs means that /sys/kernel/config/rdma_cm is missing.
var ErrNoConfigfs = errors.New("configfs is not mounted, or the rdma_cm module is not loaded")

// How sysfs and configfs spell the versions.
const (
	nameV1 = "IB/RoCE v1"
	nameV2 = "RoCE v2"
)

const (
	fileToS     = "default_roce_tos"
	fileVersion = "default_roce_mode"
)

// Defaults is what rdma_cm gives new outgoing connections that do not choose for
// themselves. The values belong to the device, and are lost when it is recreated.
type Defaults struct {
	ToS     ToS
	Version Version
}

// Defaults reads a port's defaults. They show only in a directory that root has
// to make, and that keeps rdma_cm from being unloaded. If this call made it, it
// removes it again; one that somebody else made is left. Errors test as
// fs.ErrPermission, [ErrNoConfigfs], or unix.ENODEV for an unknown device.
func (f FS) Defaults(p Port) (d Defaults, err error) {
	err = f.inConfigfs(p, func(dir string) (err error) {
		if d.ToS, err = readParsed(filepath.Join(dir, fileToS), parseToS); err != nil {
			return err
		}
		d.Version, err = readParsed(filepath.Join(dir, fileVersion), parseVersion)
		return err
	})
	if err != nil {
		return Defaults{}, err
	}
	return d, nil
}

// SetDefaultToS sets the ToS. It treats the directory as [FS.Defaults] does, and the value outlasts it.
func (f FS) SetDefaultToS(p Port, tos ToS) error {
	return f.setDefault(p, fileToS, strconv.Itoa(int(tos)))
}

// SetDefaultVersion sets the RoCE version likewise. One that the port lacks gives unix.EINVAL.
func (f FS) SetDefaultVersion(p Port, v Version) error {
	switch v {
	case V1:
		return f.setDefault(p, fileVersion, nameV1)
	case V2:
		return f.setDefault(p, fileVersion, nameV2)
	}
	return fmt.Errorf("there is no RoCE %s: %w", v, unix.EINVAL)
}

func (f FS) setDefault(p Port, file, value string) error {
	return f.inConfigfs(p, func(dir string) error { return writeFile(filepath.Join(dir, file), value) })
}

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

func readParsed[T any](path string, parse func(string) (T, error)) (value T, err error) {
	text, err := readFile(path)
	if err != nil {
		return value, err
	}
	if value, err = parse(text); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func parseToS(text string) (ToS, error) {
	n, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%q is no ToS", text)
	}
	return ToS(n), nil
}

func parseVersion(text string) (Version, error) {
	switch text {
	case nameV1:
		return V1, nil
	case nameV2:
		return V2, nil
	}
	return 0, fmt.Errorf("%q is no RoCE version", text)
}
