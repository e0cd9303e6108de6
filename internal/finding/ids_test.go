package finding

import (
	"go/constant"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func TestDocsHaveEachID(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented []ID
	tableRow := regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\|(.*)\\|$")
	isBlank := func(cell string) bool { return strings.TrimSpace(cell) == "" }
	for _, row := range tableRow.FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, ID(row[1]))
		cells := strings.Split(row[2], "|")
		if len(cells) != 3 || slices.ContainsFunc(cells, isBlank) {
			t.Errorf("%s needs a symptom, a cause and a fix", row[1])
		}
	}
	wantSame(t, "docs/findings.md", documented)
}

// The code's ids are its constants of type ID, and the keys of settings.
func TestIDsAreThoseOfTheCode(t *testing.T) {
	config := &packages.Config{Dir: "../..", Mode: packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo}
	loaded, err := packages.Load(config, "./agent/...", "./internal/...", "./cmd/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the code does not load:", err)
	}
	var emitted []ID
	for _, p := range loaded {
		for expression, info := range p.TypesInfo.Types {
			named, isNamed := info.Type.(*types.Named)
			file := filepath.Base(p.Fset.Position(expression.Pos()).Filename)
			inTheList := p.Types.Name() == "finding" && file == "ids.go"
			if !isNamed || info.Value == nil || inTheList {
				continue
			}
			name := named.Obj().Pkg().Name() + "." + named.Obj().Name()
			if name == "finding.ID" || name == "setting.key" {
				if id := ID(constant.StringVal(info.Value)); id != "" {
					emitted = append(emitted, id)
				}
			}
		}
	}
	slices.Sort(emitted)
	wantSame(t, "the code", slices.Compact(emitted))
}

func wantSame(t *testing.T, where string, ids []ID) {
	t.Helper()
	for _, id := range IDs() {
		if !slices.Contains(ids, id) {
			t.Errorf("%s lacks %s", where, id)
		}
	}
	for _, id := range ids {
		if !slices.Contains(IDs(), id) {
			t.Errorf("%s has %s, which IDs lacks", where, id)
		}
	}
}
