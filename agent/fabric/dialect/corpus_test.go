package dialect_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/agent/fabric/dialect"
	"github.com/roce-host/roce-host/agent/fabric/dialect/summary"
)

// wrongLabels has the reason for each "dialect/file port field" whose label is not followed.
var wrongLabels = map[string]string{}

func corpus(t testing.TB) string {
	root := os.Getenv("ROCE_HOST_CORPUS")
	if root == "" {
		t.Skip("ROCE_HOST_CORPUS is not set")
	}
	return root
}

// TestCorpus compares "switch show --json" with each folder's expected.json.
func TestCorpus(t *testing.T) {
	root := corpus(t)
	lists, _ := filepath.Glob(filepath.Join(root, "*", "expected.json"))
	if len(lists) == 0 {
		t.Fatalf("no */expected.json in %s", root)
	}
	for _, list := range lists {
		folder := filepath.Dir(list)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			if _, err := dialect.Named(filepath.Base(folder)); err != nil {
				t.Fatal(err)
			}
			source, err := os.ReadFile(list)
			if err != nil {
				t.Fatal(err)
			}
			for _, labels := range decoded[[]map[string]any](t, source) {
				meetsLabels(t, folder, labels)
			}
		})
	}
}

func meetsLabels(t *testing.T, folder string, labels map[string]any) {
	file, name := labels["file"].(string), labels["port"].(string)
	where := filepath.Base(folder) + "/" + file + " " + name
	sw, err := dialect.Open(filepath.Join(folder, file), nil)
	if err != nil {
		t.Error(err)
		return
	}
	if sw.Dialect.Name != filepath.Base(folder) {
		t.Errorf("%s: detected as %s", where, sw.Dialect.Name)
		return
	}
	var got map[string]any
	for _, port := range sw.Ports {
		if port.Name == name {
			got = decoded[map[string]any](t, encoded(t, summary.OfPort(port)))
		}
	}
	if got == nil {
		t.Errorf("%s: not among the ports", where)
		return
	}
	for _, field := range strings.Fields("pfc trust dscp_to_priority mtu ecn ets") {
		want, labelled := labels[field]
		value, present := got[field]
		if subset, isMap := want.(map[string]any); isMap && present {
			for key := range value.(map[string]any) {
				if _, ok := subset[key]; !ok {
					delete(value.(map[string]any), key)
				}
			}
		}
		met := !labelled || present && cmp.Equal(want, value)
		if reason, wrong := wrongLabels[where+" "+field]; wrong && met {
			t.Errorf("%s: %s is met, though it is listed as wrong: %s", where, field, reason)
		} else if !wrong && !met {
			t.Errorf("%s: %s is %v (present: %t), want %v\n\t%s", where, field, value, present, want, labels["why"])
		}
	}
}

func decoded[T any](t testing.TB, source []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(source, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func encoded[T any](t testing.TB, value T) []byte {
	t.Helper()
	source, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return source
}
