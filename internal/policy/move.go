package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
)

// Literal is the glob that matches name alone.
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
func (p *Policy) SwitchGlobs() (globs []string) {
	for _, glob := range p.Switch.Config {
		globs = append(globs, globFrom(filepath.Dir(p.Path), glob))
	}
	return globs
}

// MovedTo gives the file as it has to be at path to mean the same: byte for
// byte, unless relative switch paths must become absolute.
func (p *Policy) MovedTo(path string) ([]byte, error) {
	folder, err := filepath.Abs(filepath.Dir(p.Path))
	if err != nil || folder == filepath.Dir(path) || !slices.ContainsFunc(p.Switch.Config, func(g string) bool { return !filepath.IsAbs(g) }) {
		return p.Source, err
	}
	source, err := text.Decode(p.Source)
	if err != nil {
		return nil, err
	}
	reader := &parser{file: p.Path}
	root, _ := reader.tree(source)
	config := reader.keys(reader.keys(root, "")["switch"], "switch")["config"]
	for _, item := range slices.Backward(reader.texts(config)) {
		start := int(item.raw.Offset)
		source = slices.Concat(source[:start], []byte(quote(globFrom(folder, item.text))), source[start+int(item.raw.Length):])
	}
	return source, nil
}
