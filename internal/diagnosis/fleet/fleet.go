// Package fleet compares the check reports of many hosts, and finds the odd ones out.
package fleet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/roce-host/roce-host/internal/text"
)

// The limits on input.
const (
	MaxHosts      = 1_000_000
	MaxReportSize = 4 * text.MiB
	maxUnfinished = 128 * text.MiB // of reports whose lines are interleaved
	maxBroken     = 100_000
	maxDepth      = 32
	maxValue      = 255 // bytes of a name or a version
)

// ErrTooMuch is input past a limit. Unlike a broken report, it ends the reading.
var ErrTooMuch = errors.New("too much input")

// A Fleet gathers reports. Hosts that report the same share one profile, so it
// keeps little more than a name for each.
type Fleet struct {
	hosts      map[string]*profile
	profiles   map[fingerprint]*profile
	labels     map[string]bool // the "host: " prefixes that gave a report
	duplicates map[string]bool // true if the host's reports differ
	broken     []Broken
	tooMuch    error

	json       fastjson.Parser
	raw, lines *bufio.Reader
	spare      []byte // the last report's buffer
}

// Broken is input that is not a usable report.
type Broken struct {
	Source string `json:"source"`         // file, or file:line
	Host   string `json:"host,omitempty"` // from the line's prefix
	Error  string `json:"error"`
}

// New returns an empty fleet.
func New() *Fleet {
	const chunk = 64 << 10
	return &Fleet{
		hosts: map[string]*profile{}, profiles: map[fingerprint]*profile{},
		labels: map[string]bool{}, duplicates: map[string]bool{},
		raw: bufio.NewReaderSize(nil, chunk), lines: bufio.NewReaderSize(nil, chunk),
	}
}

// ReadPath reads a file, or all files below a folder but the hidden ones.
// What is unreadable is recorded as broken, and the only error is ErrTooMuch.
func (f *Fleet) ReadPath(root string) error {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return f.readFile(root)
	}
	root += string(filepath.Separator) // so that a link to a folder is followed
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			f.unreadable(path, err)
		case path != root && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink && !leadsToSpecialFile(path):
			return f.readFile(path)
		}
		return f.tooMuch
	})
}

func leadsToSpecialFile(link string) bool {
	info, err := os.Stat(link)
	return err == nil && !info.Mode().IsRegular()
}

func (f *Fleet) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		f.unreadable(path, err)
		return f.tooMuch
	}
	defer func() { _ = file.Close() }()
	return f.Read(path, file)
}

// Read takes every report in a stream. Its only error is ErrTooMuch.
func (f *Fleet) Read(name string, r io.Reader) error {
	f.raw.Reset(r)
	f.lines.Reset(transform.NewReader(f.raw, unicode.BOMOverride(transform.Nop)))
	s := stream{fleet: f, name: name, senders: map[string]*sender{}}
	if err := s.read(f.lines); err != nil {
		f.unreadable(name, err)
	}
	return f.tooMuch
}

func (f *Fleet) unreadable(path string, err error) {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	f.addBroken(Broken{Source: path, Error: err.Error()})
}

func (f *Fleet) addBroken(b Broken) {
	f.broken = append(f.broken, b)
	f.limit(len(f.broken), maxBroken, "broken reports")
}

func (f *Fleet) limit(have, most int, what string) {
	if have > most && f.tooMuch == nil {
		f.tooMuch = fmt.Errorf("%w: more than the limit of %d %s", ErrTooMuch, most, what)
	}
}

// add takes one JSON object. A host's later report replaces its earlier one.
func (f *Fleet) add(object []byte, label, file string) error {
	r, err := decode(&f.json, object)
	if err != nil {
		return err
	}
	if r.Host == "" || shortName(r.Host) == "localhost" {
		r.Host = cmp.Or(label, strings.TrimSuffix(filepath.Base(file), ".json"))
	}
	if label != "" {
		f.labels[label] = true
	}
	id := fingerprintOf(r)
	p := f.profiles[id]
	if p == nil {
		p = &profile{report: r}
		f.profiles[id] = p
	}
	if earlier := f.hosts[r.Host]; earlier != nil {
		f.duplicates[r.Host] = f.duplicates[r.Host] || earlier != p
	}
	f.hosts[r.Host] = p
	f.limit(max(len(f.hosts), len(f.profiles), len(f.labels)), MaxHosts, "hosts")
	return nil
}
