package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

func cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "roce-host-lab")
	return dir, os.MkdirAll(dir, 0o755)
}

// hashFiles returns a short digest of the files under paths.
func hashFiles(paths ...string) (string, error) {
	hash := sha256.New()
	for _, root := range paths {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			fmt.Fprintf(hash, "%s %d %s", path, len(data), data)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil)), nil
}

// lock takes a file lock, and says so if it has to wait.
func lock(path, holder string) (*flock.Flock, error) {
	flags := os.O_RDONLY
	if _, err := os.Stat(path); err != nil {
		flags |= os.O_CREATE // In /tmp this is refused on another user's file.
	}
	l := flock.New(path, flock.SetFlag(flags), flock.SetPermissions(0o644))
	if taken, err := l.TryLock(); taken || err != nil {
		return l, err
	}
	log.Printf("waiting for %s", holder)
	return l, l.Lock()
}

// cached returns the directory under parent that a script builds from inputs,
// and runs the script, as root, if it has not yet finished once.
func cached(parent, name string, inputs []string, script ...string) (string, error) {
	digest, err := hashFiles(inputs...)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, name+"-"+digest)
	building, err := lock(dir+".lock", "another build of the "+name)
	if err != nil {
		return "", err
	}
	defer building.Close()
	done := filepath.Join(dir, "done")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}

	log.Printf("building the %s in %s", name, dir)
	if err := asRoot("rm", "-rf", "--one-file-system", dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := asRoot(append(script, dir)...); err != nil {
		return "", err
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

func asRoot(args ...string) error {
	if os.Geteuid() != 0 {
		args = append([]string{"sudo", "--preserve-env=DEBIAN_MIRROR,http_proxy"}, args...)
	}
	return onHost(args...)
}

// onHost runs a build step, and shows its progress.
func onHost(args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}
