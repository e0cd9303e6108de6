// Package manual makes the man page and the shells' completions from the command tree.
// The completions are plain lists: pressing Tab never runs roce-host.
package manual

import (
	"bytes"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/urfave/cli/v2"
)

//go:embed templates
var templates embed.FS

// A page is what the templates are given.
type page struct {
	Usage, Version, Date string
	Commands             []command // the root first, then depth first
}

type command struct {
	Words                    []string // after the program's name
	Name, Usage, Description string
	Arguments                string
	Flags                    []flag
	Subcommands              []command
}

type flag struct {
	Name, Usage string
	Value       string // its placeholder; empty if it takes none
	Default     string
}

func (c command) Path() string { return strings.Join(c.Words, " ") }

func (c command) TakesPorts() bool { return strings.Contains(c.Arguments, "PORT") && !c.TakesFiles() }

func (c command) TakesFiles() bool {
	isArgument := func(placeholder string) bool { return strings.Contains(c.Arguments, placeholder) }
	return slices.ContainsFunc([]string{"POLICY", "FILE", "REPORT"}, isArgument)
}

func (f flag) TakesFile() bool { return f.Value == "FILE" || f.Value == "PATH" || f.Value == "HOSTS" }

func describe(c *cli.Command, words []string) command {
	described := command{
		Words: words, Name: c.Name, Usage: c.Usage, Description: c.Description, Arguments: c.ArgsUsage,
	}
	for _, f := range c.VisibleFlags() {
		described.Flags = append(described.Flags, describeFlag(f.(cli.DocGenerationFlag)))
	}
	for _, sub := range c.VisibleCommands() {
		described.Subcommands = append(described.Subcommands, describe(sub, append(slices.Clone(words), sub.Name)))
	}
	return described
}

func describeFlag(f cli.DocGenerationFlag) flag {
	described := flag{Name: f.Names()[0], Usage: strings.ReplaceAll(f.GetUsage(), "`", "")}
	if !f.TakesValue() {
		return described
	}
	described.Value = "VALUE"
	// urfave/cli takes the word between backquotes for the placeholder.
	if parts := strings.Split(f.GetUsage(), "`"); len(parts) > 2 {
		described.Value = parts[1]
	}
	if value := f.GetDefaultText(); value != "0" && value != "0s" {
		described.Default = value
	}
	return described
}

func (c command) flatten() []command {
	all := []command{c}
	for _, sub := range c.Subcommands {
		all = append(all, sub.flatten()...)
	}
	return all
}

// Write makes roce-host.8, .bash, .zsh and .fish in dir. The page is dated by SOURCE_DATE_EPOCH.
func Write(dir string, app *cli.App) error {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"roff": strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&").Replace,
		"zsh":  strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace,
		"fish": strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace,
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	date := time.Now()
	if seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64); err == nil {
		date = time.Unix(seconds, 0)
	}
	root := describe(&cli.Command{Subcommands: app.Commands}, nil)
	root.Flags = []flag{{Name: "version", Usage: "print the version"}}
	content := page{app.Usage, app.Version, date.UTC().Format(time.DateOnly), root.flatten()}
	for _, t := range parsed.Templates() {
		var out bytes.Buffer
		err = errors.Join(err, t.Execute(&out, content))
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, t.Name()), out.Bytes(), 0o644))
	}
	return err
}
