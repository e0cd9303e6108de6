package env

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/host"
)

// A deviceList is the value of a Library's Devices, such as "^=mlx5_0:1,mlx5_3".
type deviceList struct {
	items           []listItem
	excludes, exact bool
}

type listItem struct {
	name string
	port uint32 // 0: any
}

func (c *Config) deviceList() (list deviceList) {
	entry, given := c.Get(c.Devices)
	if !given || c.netdevs && entry.Value == "all" {
		return deviceList{excludes: true}
	}
	value, excludes := strings.CutPrefix(entry.Value, "^")
	value, exact := strings.CutPrefix(value, "=")
	list.excludes, list.exact = excludes, exact || !c.byPrefix
	for item := range strings.SplitSeq(value, ",") {
		if name, port, _ := strings.Cut(item, ":"); name != "" {
			number, _ := strconv.ParseUint(port, 10, 32)
			list.items = append(list.items, listItem{name, uint32(number)})
		}
	}
	return list
}

func (l deviceList) matches(item listItem, d *host.Device) bool {
	return (item.port == 0 || item.port == d.Number) && (item.name == d.Device || !l.exact && strings.HasPrefix(d.Device, item.name))
}

// Takes reports whether the library would use the device. Without a list it uses all.
// Nothing is known of a file that could not be read, so that takes none.
func (c *Config) Takes(d *host.Device) bool {
	if c.Err != nil {
		return false
	}
	list := c.deviceList()
	return slices.ContainsFunc(list.items, func(item listItem) bool { return list.matches(item, d) }) != list.excludes
}

// AllowsTCP reports whether the list may be meant to take no RDMA device at all.
func (c *Config) AllowsTCP() bool {
	return c.netdevs && !slices.ContainsFunc(c.deviceList().items, func(item listItem) bool { return item.port != 0 })
}

// Misnamed gives the names in the list that match nothing, and the devices
// that it takes only because another device's whole name starts theirs.
func (c *Config) Misnamed(h *host.Host) (unknown, overreached []string) {
	list := c.deviceList()
	if list.excludes {
		return nil, nil
	}
	for _, item := range list.items {
		matched := slices.DeleteFunc(slices.Clone(h.Devices), func(d *host.Device) bool { return !list.matches(item, d) })
		if len(matched) == 0 && (!c.netdevs || item.port != 0) {
			unknown = append(unknown, item.name)
		}
		if !slices.ContainsFunc(matched, func(d *host.Device) bool { return d.Device == item.name }) {
			continue
		}
		for _, d := range matched {
			if !slices.ContainsFunc(list.items, func(other listItem) bool { return other.name == d.Device }) {
				overreached = append(overreached, d.Device)
			}
		}
	}
	return unknown, overreached
}
