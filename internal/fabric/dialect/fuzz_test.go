package dialect_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/dialect"
	"github.com/roce-host/roce-host/internal/fabric/dialect/summary"
	"github.com/roce-host/roce-host/internal/report"
)

func FuzzSONiC(f *testing.F)           { fuzz(f, "sonic") }
func FuzzEnterpriseSONiC(f *testing.F) { fuzz(f, "enterprise-sonic") }
func FuzzDellOS10(f *testing.F)        { fuzz(f, "dell-os10") }
func FuzzDellOS9(f *testing.F)         { fuzz(f, "dell-os9") }
func FuzzHuaweiCE(f *testing.F)        { fuzz(f, "huawei-ce") }
func FuzzCumulus(f *testing.F)         { fuzz(f, "cumulus") }
func FuzzOnyx(f *testing.F)            { fuzz(f, "onyx") }
func FuzzAristaEOS(f *testing.F)       { fuzz(f, "arista-eos") }
func FuzzCiscoNXOS(f *testing.F)       { fuzz(f, "cisco-nxos") }
func FuzzJunos(f *testing.F)           { fuzz(f, "junos") }
func FuzzArubaAOSCX(f *testing.F)      { fuzz(f, "aruba-aoscx") }
func FuzzH3CComware(f *testing.F)      { fuzz(f, "h3c-comware") }
func FuzzMikroTik(f *testing.F)        { fuzz(f, "mikrotik") }
func FuzzLLDP(f *testing.F)            { fuzz(f, "lldp") }
func FuzzSummary(f *testing.F)         { fuzz(f, "json") }
func FuzzDetect(f *testing.F)          { fuzz(f, "") }

const usualPolicy = "[ports.gpu]\nmatch.name = '*'\nmtu = 9000\n"

// fuzz takes whatever a dialect reads through all that the commands do with it. The name "" is detection.
func fuzz(f *testing.F, name string) {
	var d *fabric.Dialect
	if name != "" {
		var err error
		d, err = dialect.Named(name)
		if err != nil {
			f.Fatal(err)
		}
	}
	policies := []*fabric.Wanted{wanted(f, usualPolicy), wanted(f, usualPolicy+"roce.version = 1\nroce.vlan = 100\n")}
	for _, seed := range seeds(f, name, policies) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sw, err := dialect.Read("fuzz", data, d)
		if err != nil {
			return
		}
		const enough = 4
		ports := sw.Listed()[:min(len(sw.Listed()), enough)]
		for _, alike := range fabric.Alike(ports, func(vlans *fabric.VLANSet) bool { return vlans.Has(100) }) {
			for _, w := range policies {
				path := fabric.Follow(sw, alike[0], w)
				path.Role()
				path.Findings("")
			}
			_, _ = fabric.GroupFor(alike[0])
			sw.Find(alike[0].Name)
		}
		shown := summary.Of(sw, ports)
		shown.Print(report.NewPrinter(io.Discard))
		encoded(t, shown)
	})
}

// seeds are what the dialect writes and, if there is a corpus, its small files.
func seeds(f *testing.F, name string, policies []*fabric.Wanted) (all [][]byte) {
	for _, d := range writable() {
		for _, w := range policies {
			lines, _ := render(d, w, 2)
			data := []byte(strings.Join(lines, "\n"))
			if name == d.Name || name == "" {
				all = append(all, data)
			} else if sw, err := dialect.Read("seed", data, d); name == "json" && err == nil {
				all = append(all, encoded(f, summary.Of(sw, sw.Ports)))
			}
		}
	}
	if name == "lldp" {
		all = append(all, capture())
	}
	return append(all, smallCorpusFiles(name)...)
}

func smallCorpusFiles(folder string) (all [][]byte) {
	const small = 16 << 10
	root := os.Getenv("ROCE_HOST_CORPUS")
	if root == "" {
		return nil
	}
	files, _ := filepath.Glob(filepath.Join(root, folder, "*"))
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil && len(data) < small {
			all = append(all, data)
		}
	}
	return all
}

// capture is a pcap of one frame from port swp1 of leaf1, with PFC on priority 4 and a frame size of 9216.
func capture() []byte {
	frame := []byte("\x01\x80\xc2\x00\x00\x0e\x02\x00\x00\x00\x00\x01\x88\xcc" +
		"\x02\x07\x04\x02\x00\x00\x00\x00\x01" + "\x04\x05\x05swp1" + "\x06\x02\x00\x78" + "\x0a\x05leaf1" +
		"\xfe\x06\x00\x80\xc2\x0b\x08\x10" + "\xfe\x06\x00\x12\x0f\x04\x24\x00" + "\x00\x00")
	var file bytes.Buffer
	size := uint32(len(frame))
	_ = binary.Write(&file, binary.LittleEndian, []uint32{0xa1b2c3d4, 4<<16 | 2, 0, 0, 65535, 1, 0, 0, size, size})
	return append(file.Bytes(), frame...)
}
