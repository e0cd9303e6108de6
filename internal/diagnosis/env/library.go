// Package env knows how RDMA libraries are told which devices and traffic class
// to use: it writes their settings, and reads those in their files.
package env

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

// FamilyIPv6 is the value of a Library's Family on a fabric without IPv4.
const FamilyIPv6 = "AF_INET6"

// A Library has one library's names for the settings. It lacks those that are empty.
type Library struct {
	Name, Path string

	Devices, Class, ServiceLevel, Version, GIDIndex, Family string
	Range, Subnets                                          string // where to look for a GID: in one prefix, or in a list of subnets

	Unpinned       string // what happens without a GID index
	MarksByDefault bool   // it picks a class of its own, not 0

	byPrefix bool // a device list matches by prefix, unless it starts with "="
	verbatim bool // it takes all before "=" in its file as the name, and all after as the value
	netdevs  bool // its device list may name netdevs, for TCP
}

func nccl() Library {
	return Library{
		Name: "NCCL", Path: "/etc/nccl.conf",
		Devices: "NCCL_IB_HCA", Class: "NCCL_IB_TC", ServiceLevel: "NCCL_IB_SL", Version: "NCCL_IB_ROCE_VERSION_NUM",
		GIDIndex: "NCCL_IB_GID_INDEX", Family: "NCCL_IB_ADDR_FAMILY", Range: "NCCL_IB_ADDR_RANGE",
		Unpinned: "from 2.21 on, NCCL finds the GID itself", byPrefix: true, verbatim: true,
	}
}

func rccl() Library {
	l := nccl()
	l.Name, l.Path = "RCCL", "/etc/rccl.conf"
	return l
}

func ucx() Library {
	return Library{
		Name: "UCX", Path: "/etc/ucx/ucx.conf",
		Devices: "UCX_NET_DEVICES", Class: "UCX_IB_TRAFFIC_CLASS", ServiceLevel: "UCX_IB_SL", GIDIndex: "UCX_IB_GID_INDEX", Subnets: "UCX_IB_ROCE_SUBNETS",
		Unpinned: "UCX finds the GID itself", MarksByDefault: true, netdevs: true,
	}
}

func nvshmem() Library {
	return Library{
		Name:    "NVSHMEM",
		Devices: "NVSHMEM_HCA_LIST", Class: "NVSHMEM_IB_TRAFFIC_CLASS", ServiceLevel: "NVSHMEM_IB_SL", Version: "NVSHMEM_IB_ROCE_VERSION_NUM",
		GIDIndex: "NVSHMEM_IB_GID_INDEX", Family: "NVSHMEM_IB_ADDR_FAMILY", Range: "NVSHMEM_IB_ADDR_RANGE",
	}
}

// names lists every setting that the library has a name for.
func (l Library) names() []string {
	all := []string{l.Devices, l.Class, l.ServiceLevel, l.Version, l.GIDIndex, l.Family, l.Range, l.Subnets}
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// List is the value of Devices that takes exactly these.
func (l Library) List(devices []*host.Device) string {
	var names []string
	for _, d := range devices {
		if name := d.Device + ":" + strconv.Itoa(int(d.Number)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if l.byPrefix {
		return "=" + strings.Join(names, ",")
	}
	return strings.Join(names, ",")
}
