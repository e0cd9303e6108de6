package rdma

import (
	"errors"
	"fmt"
	"io/fs"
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
// to make; if this call made it, it removes it again. Errors test as
// fs.ErrPermission, [ErrNoConfigfs], or unix.ENODEV for an unknown device.
func (f FS) Defaults(p Port) (d Defaults, err error) {
	err = f.inConfigfs(p, f.KeepConfigfs, func(dir string) (err error) {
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

// SetDefaultToS sets the ToS. It leaves the directory, so that anyone can read the value.
func (f FS) SetDefaultToS(p Port, tos ToS) error {
	return f.setDefault(p, fileToS, strconv.Itoa(int(tos)))
}

// SetDefaultVersion sets the RoCE version. One that the port lacks gives unix.EINVAL.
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
	return f.inConfigfs(p, true, func(dir string) error { return writeFile(filepath.Join(dir, file), value) })
}

// inConfigfs calls use with the port's directory, which another process may
// make or remove at any moment.
func (f FS) inConfigfs(p Port, keep bool, use func(dir string) error) error {
	const maxAttempts = 20
	device := f.path("sys/kernel/config/rdma_cm", p.Device)
	dir := filepath.Join(device, "ports", p.number())
	for attempt := 0; ; attempt++ {
		err := use(dir)
		if !errors.Is(err, fs.ErrNotExist) || attempt == maxAttempts {
			return err
		}
		switch err := os.Mkdir(device, 0o755); {
		case errors.Is(err, fs.ErrNotExist):
			return ErrNoConfigfs
		case errors.Is(err, fs.ErrExist):
			time.Sleep(time.Duration(attempt) * time.Millisecond)
			continue
		case err != nil:
			return err
		}
		err = use(dir)
		if err != nil || !keep {
			// A directory that stays behind changes no setting.
			_ = unix.Rmdir(device)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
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
