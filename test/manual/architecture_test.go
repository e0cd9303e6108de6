package manual

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheArchitectureHasEveryPackageAndNoOther(t *testing.T) {
	const module = "github.com/roce-host/roce-host/"
	listed, err := exec.Command("go", "list", "-tags", "vm", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(strings.ReplaceAll(string(listed), module, ""))

	_, table, _ := strings.Cut(read(t, root+"docs/architecture.md"), "| Group | Package |")
	table, _, _ = strings.Cut(table, "\n\n")
	var described []string
	for _, row := range strings.Split(table, "\n")[2:] {
		for _, glob := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(strings.Split(row, "|")[2], -1) {
			matching := slices.DeleteFunc(slices.Clone(packages), func(name string) bool {
				matches, _ := path.Match(glob[1], name)
				return !matches
			})
			if len(matching) == 0 {
				t.Errorf("there is no package %s", glob[1])
			}
			described = append(described, matching...)
		}
	}
	for _, name := range packages {
		if !slices.Contains(described, name) {
			t.Errorf("docs/architecture.md lacks %s", name)
		}
	}
}
