package host

import (
	"slices"

	"github.com/roce-host/roce-host/rdma"
)

// RoutableGIDs lists the device's GIDs of one version that jobs could use, IPv4 first.
func (d *Device) RoutableGIDs(version rdma.Version) ([]rdma.GID, error) {
	attributes, err := d.Attributes()
	gids := slices.DeleteFunc(slices.Clone(attributes.GIDs), func(g rdma.GID) bool { return g.Version != version || !Routable(g.Addr) })
	slices.SortStableFunc(gids, func(a, b rdma.GID) int { return a.Addr.BitLen() - b.Addr.BitLen() })
	return gids, err
}

// GIDOn picks the one that jobs on link should use. It is nil if there is none.
func (d *Device) GIDOn(link *Link, version rdma.Version) (*rdma.GID, error) {
	gids, err := d.RoutableGIDs(version)
	if i := slices.IndexFunc(gids, func(g rdma.GID) bool { return link != nil && g.NetdevIndex == link.Index }); i >= 0 {
		return &gids[i], nil
	}
	return nil, err
}

// Rivals lists the device's other GIDs that a library, left to itself, might take for gid.
func (d *Device) Rivals(gid rdma.GID) []rdma.GID {
	gids, _ := d.RoutableGIDs(gid.Version) // gid came from the same reading
	return slices.DeleteFunc(gids, func(g rdma.GID) bool {
		return g.NetdevIndex == gid.NetdevIndex || g.Addr.Is4() != gid.Addr.Is4()
	})
}

// AddressHolder is the netdev that has link's addresses: its bridge, or itself. Nil gives nil.
func (h *Host) AddressHolder(link *Link) *Link {
	if link != nil {
		if master := h.Link(link.Master); master != nil && master.Kind == KindBridge {
			return master
		}
	}
	return link
}
