package env

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

// A Format is the settings of some libraries, in the syntax of one file.
type Format struct {
	Name     string
	Settings func(*Target) []Setting
	// Section is the part of a file in which Write keeps the settings. It is empty if the format has no sections.
	Section string

	keys    []string // every name that Settings can give, on any host
	line    func(Setting) string
	remarks func(*Target) []string
	parse   func(content string, keys []string) ([]statement, error)

	takesCRLF       bool // To the other formats' readers, a CR is part of the value.
	takesDecoration bool // A setting may be indented, and have a comment after it.
}

// Formats lists them, the default first.
func Formats() []Format {
	return []Format{
		{
			Name: "sh", Settings: shellSettings, line: shellLine, parse: parseShell, takesDecoration: true,
			keys: slices.Concat(nccl().names(), ucx().names(), nvshmem().names(), []string{nvshmemMapping}),
		},
		{
			Name: "nccl", parse: parseNCCL, keys: nccl().names(),
			Settings: func(t *Target) []Setting { return t.settings(nccl()) },
			line:     func(s Setting) string { return s.Name + "=" + s.Value },
		},
		{
			Name: "ceph", Settings: cephSettings, line: cephLine, remarks: cephRemarks, parse: parseCeph,
			keys: cephKeys(), Section: "global", takesCRLF: true, takesDecoration: true,
		},
	}
}

// nvshmemMapping must be on, or NVSHMEM picks the nearest device whatever its list says.
const nvshmemMapping = "NVSHMEM_ENABLE_NIC_PE_MAPPING"

func shellSettings(t *Target) []Setting {
	return slices.Concat(t.settings(nccl()), t.settings(ucx()), t.settings(nvshmem()), []Setting{{nvshmemMapping, "1"}})
}

func shellLine(s Setting) string { return "export " + s.Name + "=" + shellValue(s.Value) }

// shellValue also quotes a leading "=", which zsh would take for the name of a command.
func shellValue(value string) string {
	word := text.ShellWord(value)
	if strings.HasPrefix(word, "=") {
		return "'" + word + "'"
	}
	return word
}

// Text is the settings as the file holds them.
func (f Format) Text(t *Target) string {
	var out strings.Builder
	if f.remarks != nil {
		for _, remark := range f.remarks(t) {
			out.WriteString("# " + remark + "\n")
		}
	}
	for _, s := range f.Settings(t) {
		out.WriteString(f.line(s) + "\n")
	}
	return out.String()
}

const (
	cephDevice       = "ms_async_rdma_device_name"
	cephPort         = "ms_async_rdma_port_num"
	cephVersion      = "ms_async_rdma_roce_ver"
	cephServiceLevel = "ms_async_rdma_sl"
	cephToS          = "ms_async_rdma_dscp"
	cephGID          = "ms_async_rdma_local_gid"
	cephGIDIndex     = "ms_async_rdma_gid_idx"
)

func cephKeys() []string {
	return []string{cephDevice, cephPort, cephVersion, cephServiceLevel, cephToS, cephGID, cephGIDIndex}
}

// cephSettings are for the first device, since a daemon takes only one.
func cephSettings(t *Target) []Setting {
	m := t.members[0]
	all := []Setting{
		{cephDevice, m.Port.RDMA.Device},
		{cephPort, strconv.Itoa(int(m.Port.RDMA.Number))},
		{cephVersion, strconv.Itoa(int(t.roce.Version) - 1)},
		{cephServiceLevel, strconv.Itoa(int(t.roce.Priority))},
	}
	if t.roce.Version == rdma.V2 { // despite its name, this is the whole ToS byte
		all = append(all, Setting{cephToS, strconv.Itoa(int(t.roce.ToS))})
	}
	if own, _ := gidsOf(t.members[:1]); own != nil {
		all = append(all, Setting{cephGID, spellGID(own[0])})
	}
	if t.pinned != nil {
		all = append(all, Setting{cephGIDIndex, strconv.Itoa(*t.pinned)})
	}
	return all
}

// spellGID gives all 32 digits, as sysfs does and Ceph requires.
func spellGID(gid rdma.GID) string {
	raw := gid.Addr.As16()
	var groups []string
	for pair := range slices.Chunk(raw[:], 2) {
		groups = append(groups, fmt.Sprintf("%x", pair))
	}
	return strings.Join(groups, ":")
}

func cephLine(s Setting) string {
	if strings.ContainsAny(s.Value, `#;"'\ `) {
		return s.Name + " = " + strconv.Quote(s.Value)
	}
	return s.Name + " = " + s.Value
}

func cephRemarks(t *Target) (remarks []string) {
	if len(t.devices) > 1 {
		remarks = append(remarks, fmt.Sprintf("A daemon uses one device: this is the first of %d.", len(t.devices)))
	}
	if t.pinned == nil {
		remarks = append(remarks, "A Ceph build that ignores local_gid takes GID 0: add --gid-index for it.")
	}
	return remarks
}
