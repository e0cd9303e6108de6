package rdma

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// An FS reads and writes the kernel's files. Its zero value is the real system.
type FS struct {
	// Root is a folder that stands for "/", and so holds sys/class/infiniband.
	Root string
	// KeepConfigfs has reads and writes of rdma_cm's defaults leave the directory that they made. Anyone can
	// then read the values, but rdma_cm cannot be unloaded until [FS.RemoveConfigfs] is called.
	KeepConfigfs bool
}

func (f FS) path(parts ...string) string {
	return filepath.Join(f.Root+"/", filepath.Join(parts...))
}

func (f FS) portPath(p Port, parts ...string) string {
	return f.path("sys/class/infiniband", p.Device, "ports", p.number(), filepath.Join(parts...))
}

func (p Port) number() string { return strconv.FormatUint(uint64(p.Number), 10) }

// Read returns the text of a kernel attribute below Root, such as
// Read("sys/class/net", name, "speed"), without the space around it. It costs
// three system calls, about half of what os.ReadFile makes. Errors are [*fs.PathError].
func (f FS) Read(path ...string) (string, error) { return readFile(f.path(path...)) }

func readFile(path string) (string, error) {
	fd, err := openFile(path, unix.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)

	const small, page = 256, 4096
	text := make([]byte, 0, small)
	for {
		n, err := uninterrupted(func() (int, error) { return unix.Read(fd, text[len(text):cap(text)]) })
		if err != nil {
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		}
		text = text[:len(text)+n]
		// An attribute comes whole, so a small one needs no second read to find its end.
		if n == 0 || len(text) < small {
			return string(bytes.TrimSpace(text)), nil
		}
		text = slices.Grow(text, page)
	}
}

// readParsed reads a file, and parses its text. An error names the file.
func readParsed[T any](path string, parse func(string) (T, error)) (value T, err error) {
	text, err := readFile(path)
	if err != nil {
		return value, err
	}
	value, err = parse(text)
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// Write stores one line in a kernel attribute below Root, which it never creates. Errors are [*fs.PathError].
func (f FS) Write(line string, path ...string) error { return writeFile(f.path(path...), line) }

func writeFile(path, line string) error {
	fd, err := openFile(path, unix.O_WRONLY|unix.O_TRUNC)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, err := uninterrupted(func() (int, error) { return unix.Write(fd, []byte(line+"\n")) }); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func openFile(path string, flags int) (int, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(path, flags|unix.O_CLOEXEC, 0) })
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

// uninterrupted repeats a call that one of the Go runtime's signals cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
