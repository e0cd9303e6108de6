package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/policy"
)

func TestAMovedPolicyFindsTheSameSwitchFiles(t *testing.T) {
	const group = "\ufeff# ours\r\n[ports.gpu]\r\nmatch.name = 'e*'\r\n[Switch]\r\n"
	for _, config := range []string{
		`config = 'a/*.cfg'`,
		"config = [\n  \"../a\\u002ecfg\", # one\n  '/abs/*', '''b''',\n]",
	} {
		original, err := policy.Parse(`/home/o"ps[1]/policy.toml`, []byte(group+config))
		if err != nil {
			t.Fatal(err)
		}
		source, err := original.MovedTo(policy.DefaultPath)
		if err != nil {
			t.Fatal(err)
		}
		moved, err := policy.Parse(policy.DefaultPath, source)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(moved.SwitchGlobs(), original.SwitchGlobs()) || !strings.Contains(string(source), "# ours") {
			t.Errorf("%v became %v:\n%s", original.SwitchGlobs(), moved.SwitchGlobs(), source)
		}
	}
}

func TestAPolicyWithoutRelativePathsMovesUnchanged(t *testing.T) {
	const source = "\ufeff[ports.gpu]\nmatch.name = 'e*'\n[switch]\nconfig = '/srv/*.cfg'"
	p, err := policy.Parse("policy.toml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	if moved, err := p.MovedTo(policy.DefaultPath); err != nil || string(moved) != source {
		t.Errorf("got %q, %v", moved, err)
	}
}
