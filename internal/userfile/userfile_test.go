package userfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replace(t *testing.T, path, content string) {
	t.Helper()
	pending, err := Stage(path, []byte(content))
	must(t, err)
	defer pending.Discard()
	must(t, pending.Commit())
}

func wantFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if string(got) != content || info.Mode() != mode {
		t.Errorf("%s has %q and mode %v, want %q and %v", path, got, info.Mode(), content, mode)
	}
}

func wantNames(t *testing.T, want ...string) {
	t.Helper()
	got, err := filepath.Glob("*")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestNewFileIgnoresTheUmask(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o077))
	replace(t, "file", "new")
	wantFile(t, "file", "new", 0o644)
	wantNames(t, "file")
}

func TestModeAndOwnerStay(t *testing.T) {
	t.Chdir(t.TempDir())
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 167, 168
	}
	const mode = 0o750 | fs.ModeSetgid
	must(t, os.WriteFile("file", []byte("old"), 0o600))
	must(t, os.Chown("file", uid, gid))
	must(t, os.Chmod("file", mode))
	replace(t, "file", "new")
	wantFile(t, "file", "new", mode)
	var got syscall.Stat_t
	must(t, syscall.Stat("file", &got))
	if int(got.Uid) != uid || int(got.Gid) != gid {
		t.Errorf("the owner is %d:%d, want %d:%d", got.Uid, got.Gid, uid, gid)
	}
}

func TestLinksStayLinks(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	must(t, os.MkdirAll("store/deep", 0o755))
	must(t, os.Symlink("store/deep", "etc"))
	must(t, os.Symlink("../file", "etc/second"))
	must(t, os.Symlink(filepath.Join(folder, "etc/second"), "first"))
	for _, content := range []string{"through a dangling link", "through a whole one"} {
		replace(t, "first", content)
		wantFile(t, "store/file", content, 0o644)
		for _, link := range []string{"first", "etc/second"} {
			_, err := os.Readlink(link)
			must(t, err)
		}
	}
}

func TestTarget(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("missing", "dangling"))
	must(t, os.Symlink("loop", "loop"))
	for path, want := range map[string]string{"dangling": "missing", "plain": "plain", "no/folder": "no/folder"} {
		if got, err := Target(path); got != want || err != nil {
			t.Errorf("Target(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
	if _, err := Target("loop"); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop gives %v", err)
	}
}

func TestDiscardChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	replace(t, "file", "old")
	pending, err := Stage("file", []byte("new"))
	must(t, err)
	pending.Discard()
	wantFile(t, "file", "old", 0o644)
	wantNames(t, "file")
}

func TestNoRoomShowsAtStage(t *testing.T) {
	t.Chdir(t.TempDir())
	replace(t, "file", "old")
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	_, err := Stage("file", make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v, want EFBIG", err)
	}
	wantFile(t, "file", "old", 0o644)
	wantNames(t, "file")
}

func TestOnlyAbandonedCopiesAreRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{".f[1]5577006791947779410", ".f[1]2.bak", ".f[1].swp"} {
		must(t, os.WriteFile(name, nil, 0o600))
	}
	slower, err := Stage("f[1]", []byte("slower"))
	must(t, err)
	replace(t, "f[1]", "faster")
	must(t, slower.Commit())
	wantFile(t, "f[1]", "slower", 0o644)
	wantNames(t, ".f[1].swp", ".f[1]2.bak", "f[1]")
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("fifo", 0o644))
	must(t, os.Mkdir("folder", 0o755))
	must(t, os.Symlink("fifo", "link"))
	for path, want := range map[string]string{
		"fifo":    "write fifo: not a regular file",
		"folder":  "write folder: not a regular file",
		"link":    "write link: not a regular file",
		"no/file": "write no/file: no such file or directory",
	} {
		if _, err := Stage(path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
	wantNames(t, "fifo", "folder", "link")
}
