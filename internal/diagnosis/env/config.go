package env

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/text"
)

// A Config is a library's system-wide file.
type Config struct {
	Library
	Entries []Entry // those of the Library's settings
	Err     error   // why the file could not be read
}

// An Entry is a setting as its writer meant it.
type Entry struct {
	Name, Value string
	Source      string // file:line
	Flaw        string // why the library reads something else
}

// ReadConfigs reads the files that exist and set something.
func ReadConfigs(h *host.Host) (configs []*Config) {
	for _, library := range []Library{nccl(), rccl(), ucx()} {
		raw, err := text.ReadIfRegular(h.Path(library.Path), text.MiB)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		config := &Config{Library: library, Err: err}
		if setsSomething := err == nil && config.parse(raw); setsSomething || config.Err != nil {
			configs = append(configs, config)
		}
	}
	return configs
}

func (c *Config) parse(raw []byte) (setsSomething bool) {
	content, err := text.Decode(raw)
	if c.Err = err; err != nil {
		return false
	}
	known := []string{c.Devices, c.Class, c.ServiceLevel, c.Version, c.GIDIndex, c.Family, c.Range}
	for i, line := range strings.Split(string(content), "\n") {
		rawName, rawValue, isSetting := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		name := meantName(rawName)
		if !isSetting || name == "" || name[0] == '#' {
			continue
		}
		setsSomething = true
		if !slices.Contains(known, name) {
			continue
		}
		value, _, _ := strings.Cut(rawValue, " #")
		entry := Entry{Name: name, Value: strings.Trim(value, " \t\"'"), Source: fmt.Sprintf("%s:%d", c.Path, i+1)}
		if c.verbatim {
			entry.Flaw = c.flaw(entry, rawName, rawValue, i == 0 && len(raw) != len(content))
		}
		// NCCL keeps a name's first value, and UCX its last.
		if earlier := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == name }); earlier < 0 {
			c.Entries = append(c.Entries, entry)
		} else if !c.verbatim {
			c.Entries[earlier] = entry
		}
	}
	return setsSomething
}

func (c *Config) flaw(e Entry, rawName, rawValue string, afterBOM bool) string {
	isText := e.Name == c.Devices || e.Name == c.Family || e.Name == c.Range
	switch {
	case afterBOM:
		return "a byte order mark comes before it"
	case rawName != e.Name:
		return `the name must stand alone before "=", in capitals, without "export" or spaces`
	case strings.HasPrefix(strings.TrimSpace(rawValue), `"`), strings.HasPrefix(strings.TrimSpace(rawValue), "'"):
		return "the quotes become part of the value"
	case isText && rawValue != e.Value:
		return "spaces and comments become part of the value"
	}
	return ""
}

// Get gives a setting, unless it is absent or empty.
func (c *Config) Get(name string) (Entry, bool) {
	if i := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == name && e.Value != "" }); i >= 0 {
		return c.Entries[i], true
	}
	return Entry{}, false
}

// Number gives a setting that is a number, in C's notation. "auto" is none.
func (c *Config) Number(name string) (entry Entry, n int, given bool) {
	entry, _ = c.Get(name)
	parsed, err := strconv.ParseInt(entry.Value, 0, 32)
	return entry, int(parsed), err == nil
}

// Remove is the shell line that takes a setting out of the file.
func (c *Config) Remove(name string) string {
	return fmt.Sprintf("sed -i %s %s", deleteLines(name), c.Path)
}

// Set is the shell line that gives a setting a value.
func (c *Config) Set(name, value string) string {
	line := strings.NewReplacer(`\`, `\\`, "\n", "").Replace(name + "=" + value)
	return fmt.Sprintf("sed -i -e %s -e %s %s", text.ShellWord("$a "+line), deleteLines(name), c.Path)
}

func deleteLines(name string) string { return "'/^[^#]*" + name + " *=/Id'" }
