package userfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

// Target returns the path with its symbolic links followed. The file that the last link names need not exist.
func Target(path string) (string, error) {
	current := path
	for range maxLinks + 1 {
		next, err := os.Readlink(current)
		if errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			return followFolder(current)
		}
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(next) {
			// filepath.Join would cancel a ".." against the folder's name, which is wrong if that folder is a link.
			folder, _ := filepath.Split(current)
			next = folder + next
		}
		current = next
	}
	return "", &fs.PathError{Op: "follow", Path: path, Err: syscall.ELOOP}
}

// followFolder follows the links among the folders of path. A path whose folder is missing is returned as it is.
func followFolder(path string) (string, error) {
	folder, name := filepath.Split(path)
	folder, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, name), nil
}
