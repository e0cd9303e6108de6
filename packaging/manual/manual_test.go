package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestWrite(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "86400")
	app := &cli.App{Version: "1.2.3", Commands: []*cli.Command{
		{Name: "show", Usage: "show a port's state", ArgsUsage: "[PORT...]"},
		{Name: "secret", Hidden: true},
		{Name: "switch", Subcommands: []*cli.Command{{Name: "check", ArgsUsage: "FILE...", Flags: []cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "read `FILE`"},
			&cli.IntFlag{Name: "speed", Usage: "in Gbit/s", Value: 100},
			&cli.BoolFlag{Name: "json", Usage: "print JSON"},
		}}}},
	}}
	dir := t.TempDir()
	if err := Write(dir, app); err != nil {
		t.Fatal(err)
	}
	for name, wanted := range map[string][]string{
		"roce-host.8":    {"1970-01-02", "1.2.3", `show a port\(aqs state`},
		"roce-host.bash": {"--policy"},
		"roce-host.zsh":  {`show a port'\''s state`},
		"roce-host.fish": {
			`-a show -d 'show a port\'s state'`,
			`"show"' -a '(__fish_print_interfaces)'`,
			`"switch check"' -F`,
			`"switch check"' -l policy -r -F -d 'read FILE'`,
			`"switch check"' -l speed -x -d 'in Gbit/s'`,
			`"switch check"' -l json -d 'print JSON'`,
		},
	} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range wanted {
			if !strings.Contains(string(content), want) {
				t.Errorf("%s lacks %s:\n%s", name, want, content)
			}
		}
		if strings.Contains(string(content), "secret") {
			t.Errorf("%s shows a hidden command", name)
		}
	}
}
