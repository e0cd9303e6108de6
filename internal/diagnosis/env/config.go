package env

import (
	"cmp"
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
	Entries []Entry // They hold only the settings that the Library has a name for.
	Err     error   // It says why the file could not be read.
}

// An Entry is a setting as its writer meant it.
type Entry struct {
	Name, Value string
	Source      string // It is the file and line, as in "/etc/nccl.conf:3".
	Flaw        string // It says why the library reads something else, and is empty if the line is right.
}

// ReadConfigs reads the libraries' files. It leaves out those that are missing or set nothing.
func ReadConfigs(h *host.Host) (configs []*Config) {
	for _, library := range []Library{nccl(), rccl(), ucx()} {
		raw, err := text.ReadIfRegular(h.Path(library.Path), text.MiB)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		content, undecodable := text.Decode(raw)
		config := &Config{Library: library, Err: cmp.Or(err, undecodable)}
		if config.Err != nil {
			configs = append(configs, config)
		} else if setsSomething := config.parse(string(content), len(raw) != len(content)); setsSomething {
			configs = append(configs, config)
		}
	}
	return configs
}

// add keeps the entry that the library goes by: NCCL takes a name's first value, and UCX its last.
func (c *Config) add(entry Entry) {
	if earlier := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Name == entry.Name }); earlier < 0 {
		c.Entries = append(c.Entries, entry)
	} else if !c.verbatim {
		c.Entries[earlier] = entry
	}
}

// PinnedGID returns the GID index that the file pins. A negative index leaves the choice to the library.
func (c *Config) PinnedGID() (entry Entry, index int, pinned bool) {
	entry, index, given := c.Number(c.GIDIndex)
	return entry, index, given && index >= 0
}

// RemoveCommand returns the shell line that takes a setting out of the file.
func (c *Config) RemoveCommand(name string) string {
	return fmt.Sprintf("sed -i %s %s", deleteLines(name), c.Path)
}

// SetCommand returns the shell line that gives a setting a value.
func (c *Config) SetCommand(name, value string) string {
	line := strings.NewReplacer(`\`, `\\`, "\n", "").Replace(name + "=" + value)
	return fmt.Sprintf("sed -i -e %s -e %s %s", text.ShellWord("$a "+line), deleteLines(name), c.Path)
}

// parse fills in the entries. hadBOM says that the file has a byte order mark, which content lacks.
func (c *Config) parse(content string, hadBOM bool) (setsSomething bool) {
	for i, line := range strings.Split(content, "\n") {
		rawName, rawValue, isSetting := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		name := meantName(rawName)
		if !isSetting || name == "" || name[0] == '#' {
			continue
		}
		setsSomething = true
		value, _, _ := strings.Cut(rawValue, " #")
		entry := Entry{Name: name, Value: strings.Trim(value, " \t\"'"), Source: fmt.Sprintf("%s:%d", c.Path, i+1)}
		if c.verbatim {
			entry.Flaw = c.flaw(entry, rawName, rawValue, i == 0 && hadBOM)
		}
		if slices.Contains(c.names(), name) {
			c.add(entry)
		}
	}
	return setsSomething
}

// flaw says why a library that reads its file verbatim would not get the entry from the raw name and value.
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

// Get returns a setting, or the zero Entry if it is absent or empty.
func (c *Config) Get(name string) Entry {
	for _, entry := range c.Entries {
		if entry.Name == name && entry.Value != "" {
			return entry
		}
	}
	return Entry{}
}

// Number returns a setting that is a number, in C's notation. A word such as "auto" counts as not given.
func (c *Config) Number(name string) (entry Entry, n int, given bool) {
	parsed, err := strconv.ParseInt(c.Get(name).Value, 0, 32)
	return c.Get(name), int(parsed), err == nil
}

// deleteLines returns the sed script, quoted, that deletes each line which sets name in any spelling.
func deleteLines(name string) string { return "'/^[^#]*" + name + " *=/Id'" }
