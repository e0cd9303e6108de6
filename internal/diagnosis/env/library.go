// Package env knows how RDMA libraries are told which devices and traffic class
// to use: it writes their settings, and reads those in their files.
package env

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

// FamilyIPv6 is the value of a Library's Family on a fabric without IPv4.
const FamilyIPv6 = "AF_INET6"

// A Library holds the names that one library has for the settings. A name is empty if it has no such setting.
type Library struct {
	Name string
	Path string // It is the library's system-wide file, or "" if there is none.

	Devices      string
	Class        string // It takes the whole ToS byte.
	ServiceLevel string
	Version      string
	GIDIndex     string
	Family       string // It takes the address family of the GID to look for.
	Range        string // It takes one prefix in which to look for a GID.
	Subnets      string // It takes a list of subnets in which to look for a GID.

	Unpinned       string // It says what the library does without a GID index.
	MarksByDefault bool   // Without a class, the library picks one of its own, and not 0.

	byPrefix bool // A device list matches by prefix, unless it starts with "=".
	verbatim bool // The library takes all before "=" in its file as the name, and all after as the value.
	netdevs  bool // A device list may name netdevs, for TCP.
}

func nccl() Library {
	return Library{
		Name:         "NCCL",
		Path:         "/etc/nccl.conf",
		Devices:      "NCCL_IB_HCA",
		Class:        "NCCL_IB_TC",
		ServiceLevel: "NCCL_IB_SL",
		Version:      "NCCL_IB_ROCE_VERSION_NUM",
		GIDIndex:     "NCCL_IB_GID_INDEX",
		Family:       "NCCL_IB_ADDR_FAMILY",
		Range:        "NCCL_IB_ADDR_RANGE",
		Unpinned:     "from 2.21 on, NCCL finds the GID itself",
		byPrefix:     true,
		verbatim:     true,
	}
}

func rccl() Library {
	l := nccl()
	l.Name, l.Path = "RCCL", "/etc/rccl.conf"
	return l
}

func ucx() Library {
	return Library{
		Name:           "UCX",
		Path:           "/etc/ucx/ucx.conf",
		Devices:        "UCX_NET_DEVICES",
		Class:          "UCX_IB_TRAFFIC_CLASS",
		ServiceLevel:   "UCX_IB_SL",
		GIDIndex:       "UCX_IB_GID_INDEX",
		Subnets:        "UCX_IB_ROCE_SUBNETS",
		Unpinned:       "UCX finds the GID itself",
		MarksByDefault: true,
		netdevs:        true,
	}
}

func nvshmem() Library {
	return Library{
		Name:         "NVSHMEM",
		Devices:      "NVSHMEM_HCA_LIST",
		Class:        "NVSHMEM_IB_TRAFFIC_CLASS",
		ServiceLevel: "NVSHMEM_IB_SL",
		Version:      "NVSHMEM_IB_ROCE_VERSION_NUM",
		GIDIndex:     "NVSHMEM_IB_GID_INDEX",
		Family:       "NVSHMEM_IB_ADDR_FAMILY",
		Range:        "NVSHMEM_IB_ADDR_RANGE",
	}
}

// names lists every setting that the library has a name for.
func (l Library) names() []string {
	all := []string{l.Devices, l.Class, l.ServiceLevel, l.Version, l.GIDIndex, l.Family, l.Range, l.Subnets}
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// List returns the value of Devices that takes exactly these devices.
func (l Library) List(devices []*host.Device) string {
	var names []string
	for _, d := range devices {
		names = appendOnce(names, fmt.Sprintf("%s:%d", d.Device, d.Number))
	}
	if l.byPrefix {
		return "=" + strings.Join(names, ",")
	}
	return strings.Join(names, ",")
}
