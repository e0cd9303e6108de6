package cumulus

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const printed = `- header:
    model: SN5600
- set:
    interface:
      swp1-4,swp7:
        description: to gpu#1, rack 'a'
        link:
          mtu: 9216

          state:
            up: {}
        ip:
          address:
            2001:db8::1/64: {}
    qos:
      pfc:
        'null':
          tx: null
`

func outline(n *yaml.Node) string {
	s := fmt.Sprintf("(%d %q %t %d", n.Kind, n.Value, n.ShortTag() == "!!null", n.Line)
	for _, child := range n.Content {
		s += outline(child)
	}
	return s + ")"
}

// agrees reports whether parseBlock took the document, and fails if the library reads it otherwise.
func agrees(t *testing.T, document string) bool {
	ours := parseBlock(document)
	if ours == nil {
		return false
	}
	var theirs yaml.Node
	if err := yaml.Unmarshal([]byte(document), &theirs); err != nil || outline(theirs.Content[0]) != outline(ours) {
		t.Fatalf("the library differs (%v) on\n%s", err, document)
	}
	return true
}

func TestBlockAgreesWithTheLibrary(t *testing.T) {
	if !agrees(t, printed) {
		t.Fatal("NVUE's own layout was left to the library")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split(" |  |\n|:|: |'|\"|#| #|- |? |{}|[|&a |*a|a|\t|\n---\n|,||", "|")
	for range 3000 {
		at := random.IntN(len(printed) - 2)
		agrees(t, printed[:at]+pieces[random.IntN(len(pieces))]+printed[at+random.IntN(3):])
	}
}

func FuzzBlock(f *testing.F) {
	f.Add(printed)
	f.Fuzz(func(t *testing.T, document string) { agrees(t, document) })
}
