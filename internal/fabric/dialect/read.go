package dialect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/text"
)

// MaxFileSize is the largest switch file or capture that is read.
const MaxFileSize = 64 * text.MiB

// Named returns the dialect of that name.
func Named(name string) (*fabric.Dialect, error) {
	var names []string
	for _, d := range All() {
		if strings.EqualFold(d.Name, name) {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return nil, fmt.Errorf("unknown dialect %q; did you mean %q? There are %s", name, text.Nearest(name, names), strings.Join(names, ", "))
}

// Open reads the switch file at path, or standard input for "-". A nil dialect is detected.
func Open(path string, d *fabric.Dialect) (*fabric.Switch, error) {
	data, err := text.ReadFile(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	if path == "-" {
		path = "stdin"
	}
	return Read(path, data, d)
}

func openRegular(path string) (*fabric.Switch, error) {
	data, err := text.ReadRegular(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Read(path, data, nil)
}

// OpenAll reads files on every core. It reduces each switch with digest, so
// that few are in memory at once, and gives the results in the files' order.
// The error names each file that could not be read.
func OpenAll[T any](ctx context.Context, paths []string, d *fabric.Dialect, digest func(*fabric.Switch) T) ([]T, error) {
	return openEach(ctx, paths, func(path string) (*fabric.Switch, error) { return Open(path, d) }, digest)
}

// OpenFound is OpenAll for files that a glob has found. It never waits for the writer of a FIFO.
func OpenFound(ctx context.Context, paths []string) ([]*fabric.Switch, error) {
	return openEach(ctx, paths, openRegular, func(sw *fabric.Switch) *fabric.Switch { return sw })
}

type opener func(path string) (*fabric.Switch, error)

func openEach[T any](ctx context.Context, paths []string, open opener, digest func(*fabric.Switch) T) ([]T, error) {
	results, errs := make([]T, len(paths)), make([]error, len(paths))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		workers.Go(func() error {
			sw, err := open(path)
			if err == nil {
				results[i] = digest(sw)
			}
			errs[i] = err
			return nil
		})
	}
	_ = workers.Wait() // errs has them all
	var read []T
	for i, result := range results {
		if errs[i] == nil {
			read = append(read, result)
		}
	}
	return read, errors.Join(errs...)
}

// Read interprets the bytes of a file. A nil dialect is detected.
func Read(file string, data []byte, d *fabric.Dialect) (*fabric.Switch, error) {
	sw, err := read(data, d)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	sw.File = file
	escape(sw)
	inOrder := func(a, b *fabric.Port) int { return text.Compare(a.Name, b.Name) }
	if !slices.IsSortedFunc(sw.Ports, inOrder) {
		slices.SortStableFunc(sw.Ports, inOrder)
	}
	slices.SortStableFunc(sw.Remarks, func(a, b fabric.Remark) int { return cmp.Compare(a.Line, b.Line) })
	return sw, nil
}

// escape keeps the file's words as text in every output: JSON leaves some control characters as they are.
func escape(sw *fabric.Switch) {
	sw.Hostname = text.Escape(sw.Hostname)
	for i := range sw.Remarks {
		sw.Remarks[i].Text = text.Escape(sw.Remarks[i].Text)
	}
	for _, p := range sw.Ports {
		p.Name, p.Channel = text.Escape(p.Name), text.Escape(p.Channel)
		for i := range p.Aliases {
			p.Aliases[i] = text.Escape(p.Aliases[i])
		}
	}
	if sw.VTEP != nil {
		sw.VTEP.Name = text.Escape(sw.VTEP.Name)
	}
}

func read(data []byte, d *fabric.Dialect) (*fabric.Switch, error) {
	content, err := string(data), error(nil)
	if d == nil {
		d = detector().recognize(content, true)
	}
	if d == nil || !d.Binary {
		if content, err = plain(data, content); err != nil {
			return nil, err
		}
	}
	if d == nil {
		if d, err = detector().detect(content); err != nil {
			return nil, err
		}
	}
	sw, err := d.Read(content)
	if err != nil {
		return nil, err
	}
	if len(sw.Ports) > fabric.MaxPorts {
		return nil, fabric.ErrTooManyPorts
	}
	// A summary names the dialect that it was made from, whose commands its fixes should use.
	if sw.Dialect = cmp.Or(sw.Dialect, d); sw.Dialect != d {
		if origin, err := Named(sw.Dialect.Name); err == nil {
			sw.Dialect = origin
		}
	}
	return sw, nil
}

// plain gives a file, of which raw is a copy, as readers take it.
func plain(data []byte, raw string) (string, error) {
	decoded, err := text.Decode(data)
	if err != nil {
		return "", err
	}
	if string(decoded) != raw {
		raw = string(decoded)
	}
	switch {
	case strings.TrimSpace(raw) == "":
		return "", errors.New("the file is empty")
	case strings.Count(raw, "\x00") > len(raw)/4:
		return "", errors.New("the file is not text, or is UTF-16 without a byte order mark; save it as UTF-8")
	case !strings.Contains(raw, "\n"):
		return strings.ReplaceAll(raw, "\r", "\n"), nil
	}
	return strings.ReplaceAll(raw, "\r\n", "\n"), nil
}
