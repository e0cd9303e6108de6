package env

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/internal/userfile"
)

// Written says what Write did to a file.
type Written struct {
	File    string   `json:"file"`
	Changed bool     `json:"changed"`
	Set     []string `json:"set"`     // These settings were added or put right.
	Removed []string `json:"removed"` // These settings are no longer wanted.
	// OtherSections have some of the same settings. They were left alone, and a daemon may go by them.
	OtherSections []string `json:"other_sections,omitempty"`

	created bool
}

// Summary says in one line what was done.
func (w *Written) Summary() string {
	var parts []string
	switch {
	case w.created:
		parts = append(parts, "created with "+text.Count(len(w.Set), "setting"))
	case len(w.Set) > 0:
		parts = append(parts, "set "+strings.Join(w.Set, ", "))
	case !w.Changed:
		parts = append(parts, "nothing to change")
	case len(w.Removed) == 0:
		parts = append(parts, "removed a byte order mark")
	}
	if len(w.Removed) > 0 {
		parts = append(parts, "removed "+strings.Join(w.Removed, ", "))
	}
	if len(w.OtherSections) > 0 {
		parts = append(parts, "left such settings in ["+strings.Join(w.OtherSections, "], [")+"] alone")
	}
	return w.File + ": " + strings.Join(parts, "; ")
}

// Write makes the file at path hold the settings, and none of the format's other keys. The rest of the file stays.
// A file that is right already is not touched.
func (f Format) Write(path string, settings []Setting) (*Written, error) {
	before, err := text.ReadRegular(path, text.MiB)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return nil, err
	}
	if err := f.refuseOtherKind(path, before); err != nil {
		return nil, err
	}
	after, written, err := f.merge(string(before), settings)
	if err != nil {
		return nil, fmt.Errorf("%s was not changed: %w", path, err)
	}
	written.File = path
	written.created = missing
	if !written.Changed {
		return written, nil
	}
	pending, err := userfile.Stage(path, []byte(after))
	if err != nil {
		return nil, err
	}
	return written, pending.Commit()
}

// refuseOtherKind catches a forgotten --format or FILE, with which lines of the wrong syntax would spoil a good file.
func (f Format) refuseOtherKind(path string, content []byte) error {
	if _, err := policy.Parse(path, content); err == nil {
		return fmt.Errorf("%s is a policy; --write takes the file for the settings", path)
	}
	if filepath.Base(path) == "ucx.conf" {
		return fmt.Errorf("no format fits %s; UCX takes its settings from the environment too", path)
	}
	formatOfFile := map[string]string{
		"nccl.conf": "nccl", ".nccl.conf": "nccl", "rccl.conf": "nccl", ".rccl.conf": "nccl", "ceph.conf": "ceph",
	}
	if needed, known := formatOfFile[filepath.Base(path)]; known && needed != f.Name {
		return fmt.Errorf("%s needs --format %s", path, needed)
	}
	return nil
}
