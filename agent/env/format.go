package env

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/agent/text"
	"github.com/roce-host/roce-host/rdma"
)

// A Format is the settings of some libraries, in the syntax of one file.
type Format struct {
	Name     string
	Settings func(*Target) []Setting
	line     func(Setting) string
	remarks  func(*Target) []string
}

// Formats lists them, the default first.
func Formats() []Format {
	return []Format{
		{
			Name: "sh",
			Settings: func(t *Target) []Setting {
				// Without the mapping, NVSHMEM picks the nearest device whatever its list says.
				return slices.Concat(t.settings(nccl()), t.settings(ucx()), t.settings(nvshmem()), []Setting{{"NVSHMEM_ENABLE_NIC_PE_MAPPING", "1"}})
			},
			line: func(s Setting) string { return "export " + s.Name + "=" + shellValue(s.Value) },
		},
		{
			Name:     "nccl",
			Settings: func(t *Target) []Setting { return t.settings(nccl()) },
			line:     func(s Setting) string { return s.Name + "=" + s.Value },
		},
		{Name: "ceph", Settings: cephSettings, line: cephLine, remarks: cephRemarks},
	}
}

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

const cephPrefix = "ms_async_rdma_"

// cephSettings are for the first device, since a daemon takes only one.
func cephSettings(t *Target) []Setting {
	m := t.members[0]
	all := []Setting{
		{cephPrefix + "device_name", m.Port.RDMA.Device},
		{cephPrefix + "port_num", strconv.Itoa(int(m.Port.RDMA.Number))},
		{cephPrefix + "roce_ver", strconv.Itoa(int(t.roce.Version) - 1)},
		{cephPrefix + "sl", strconv.Itoa(int(t.roce.Priority))},
	}
	if t.roce.Version == rdma.V2 { // despite its name, this is the whole ToS byte
		all = append(all, Setting{cephPrefix + "dscp", strconv.Itoa(int(t.roce.ToS))})
	}
	if own, _ := gidsOf(t.members[:1]); own != nil {
		all = append(all, Setting{cephPrefix + "local_gid", spellGID(own[0])})
	}
	if t.pinned != nil {
		all = append(all, Setting{cephPrefix + "gid_idx", strconv.Itoa(*t.pinned)})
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
