package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Literal returns the glob that matches name alone.
func Literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(name)
}

func globFrom(folder, glob string) string {
	if filepath.IsAbs(glob) {
		return glob
	}
	return filepath.Join(Literal(folder), glob)
}

// SwitchGlobs gives switch.config as seen from the working directory.
func (p *Policy) SwitchGlobs() []string {
	return text.Map(p.Switch.Config, func(glob string) string { return globFrom(filepath.Dir(p.Path), glob) })
}

func isRelative(path string) bool { return !filepath.IsAbs(path) }

// MovedTo gives the file as it has to be at path to mean the same: byte for
// byte, unless relative switch paths must become absolute.
func (p *Policy) MovedTo(path string) ([]byte, error) {
	folder, err := filepath.Abs(filepath.Dir(p.Path))
	if err != nil || folder == filepath.Dir(path) || !slices.ContainsFunc(p.Switch.Config, isRelative) {
		return p.Source, err
	}
	source, err := text.Decode(p.Source)
	if err != nil {
		return nil, err
	}
	reader := &parser{file: p.Path}
	root, _ := reader.tree(source)
	config := reader.entries(reader.entries(root, topLevel)["switch"], "switch")["config"]
	// The last glob is replaced first, so that the offsets of the others stay true.
	for _, item := range slices.Backward(reader.texts(config)) {
		start, end := int(item.raw.Offset), int(item.raw.Offset+item.raw.Length)
		source = slices.Concat(source[:start], []byte(quote(globFrom(folder, item.text))), source[end:])
	}
	return source, nil
}
