package dialect_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/dialect"
	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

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
		if subset, isMap := want.(map[string]any); isMap && present { // Only the labelled entries are compared.
			maps.DeleteFunc(value.(map[string]any), func(key string, _ any) bool {
				_, ok := subset[key]
				return !ok
			})
		}
		if labelled && (!present || !cmp.Equal(want, value)) {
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

// TestVendorNotes reads the manuals' excerpts that lie beside the corpus, with
// the lines that attach their objects to a port where an excerpt stops short.
func TestVendorNotes(t *testing.T) {
	for file, c := range map[string]struct {
		rest string
		want []string
	}{
		"enterprise-sonic-roce.txt": {"", []string{
			`"pfc":[3,4],"trust":"dscp"`, `"24":3,"25":0,"26":3`, `"4":4,`, `"48":6`,
			`"ecn":[3,4]`, `"3":50,"4":50`, `"strict":[6]`, `"headroom":[3,4]`, `"uniform":true`,
		}},
		"dell-os10-roce.txt": {
			"\nOS10(config)# interface ethernet 1/1/1\n" +
				"OS10(conf-if-eth1/1/1)# service-policy output type queuing policy_2Q\n" +
				"OS10(conf-if-eth1/1/1)# qos-map traffic-class 2Q\nOS10(conf-if-eth1/1/1)# ets mode on\n",
			[]string{
				`"ecn":[3],"ecn_bytes":{"3":[1000000,2000000]}`, `"ets":{"0":30,"1":30,"2":30,"3":70`, `"mode":"trunk"`,
			},
		},
		"huawei-static-ecn.txt": {
			"\n[~HUAWEI] interface 100GE1/0/1\n" +
				"[*HUAWEI-100GE1/0/1] qos queue 3 wred drop1\n[*HUAWEI-100GE1/0/1] qos queue 3 ecn\n",
			[]string{`"ecn":[3],"ecn_bytes":{"3":[7000,15000]}`},
		},
	} {
		excerpt, err := os.ReadFile(filepath.Join(corpus(t), "..", "vendor-notes", file))
		if err != nil {
			t.Fatal(err)
		}
		got := shown(t, string(excerpt)+c.rest)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %s in\n%s", file, want, got)
			}
		}
	}
}

// TestCorpusPortsAgreeWithTheirOwnPolicies is "init --switch" followed by "switch check".
func TestCorpusPortsAgreeWithTheirOwnPolicies(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(corpus(t), "*", "*"))
	derived := 0
	for _, file := range files {
		sw, err := dialect.Open(file, nil)
		if err != nil {
			continue // The labels and their sources are no switch files.
		}
		for _, alike := range fabric.Alike(sw.Ports, func(*fabric.VLANSet) bool { return true }) {
			g, err := fabric.GroupFor(alike[0])
			if err != nil {
				continue
			}
			derived++
			g.Match.Name = policy.Globs{"*"}
			own := wanted(t, string(policy.Format([]*policy.Group{g}, policy.Switch{})))
			for _, hop := range fabric.Follow(sw, alike[0], own).Hops {
				if hop.Status == finding.Fail && hop.ID != fabric.IDVXLAN { // No policy can excuse that one.
					t.Errorf("%s %s %s", file, alike[0].Name, hop.Clause)
				}
			}
		}
	}
	if derived == 0 {
		t.Error("no port gave a policy")
	}
}
