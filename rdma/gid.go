package rdma

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// A GID is an address in a port's table: on RoCE, one for each IP address and version.
type GID struct {
	Index       int        // reused as addresses come and go, so never store it
	Addr        netip.Addr // IPv4 is unmapped
	Version     Version    // 0 on InfiniBand and iWARP
	NetdevIndex int        // the netdev that has the address, which may be a VLAN or a bond; 0 if none
}

// Attributes is what only uverbs tells quickly, or at all.
type Attributes struct {
	ActiveMTU MTU   // 0 if only sysfs could be read
	GIDs      []GID // by index, without the empty slots
}

// Query reads a port through one short-lived uverbs context, which does not make
// the caller one of its [Client.Users]. Where uverbs cannot be used, the GIDs come
// from sysfs, at the price of one file for each slot of the table.
func (c *Client) Query(p Port) (Attributes, error) {
	a, err := c.queryVerbs(p)
	if err != nil {
		a.GIDs, err = c.files.sysfsGIDs(p)
	}
	return a, err
}

// Query is [Client.Query] on a socket of its own. Below a Root, it reads sysfs only.
func (f FS) Query(p Port) (Attributes, error) {
	if f.Root == "" {
		var c Client
		defer c.Close()
		return c.Query(p)
	}
	gids, err := f.sysfsGIDs(p)
	return Attributes{GIDs: gids}, err
}

// GIDs is the table that [FS.Query] gives.
func (f FS) GIDs(p Port) ([]GID, error) {
	a, err := f.Query(p)
	return a.GIDs, err
}

// sysfsGIDs reads the table from sysfs. It has to read every slot, since removed addresses leave holes of any size.
func (f FS) sysfsGIDs(p Port) ([]GID, error) {
	slots, err := os.ReadDir(f.portPath(p, "gids"))
	if err != nil {
		return nil, err
	}
	var gids []GID
	for _, slot := range slots {
		gid, err := f.sysfsGID(p, slot.Name())
		switch {
		case errors.Is(err, unix.EINVAL): // The slot was emptied after its address was read.
		case err != nil:
			return nil, err
		case !gid.isEmpty():
			gids = append(gids, gid)
		}
	}
	slices.SortFunc(gids, func(a, b GID) int { return a.Index - b.Index })
	return gids, nil
}

func (f FS) sysfsGID(p Port, slot string) (gid GID, err error) {
	gid.Index, err = strconv.Atoi(slot)
	if err != nil {
		return gid, err
	}
	gid.Addr, err = readParsed(f.portPath(p, "gids", slot), netip.ParseAddr)
	if err != nil {
		return gid, err
	}
	// Other protocols have no netdev in the table, and call their type "IB/RoCE v1".
	if gid.Addr.IsUnspecified() || p.Protocol != RoCE {
		return gid, nil
	}
	gid.Addr = gid.Addr.Unmap()
	gid.Version, err = readParsed(f.portPath(p, "gid_attrs/types", slot), parseVersion)
	if err != nil {
		return gid, err
	}
	// The netdev may be going away, or live in another namespace.
	if netdev, err := readFile(f.portPath(p, "gid_attrs/ndevs", slot)); err == nil {
		gid.NetdevIndex, _ = readParsed(f.path("sys/class/net", netdev, "ifindex"), strconv.Atoi)
	}
	return gid, nil
}

// isEmpty reports whether the slot is unused. An unused slot of InfiniBand holds the subnet prefix alone.
func (g GID) isEmpty() bool {
	raw := g.Addr.As16()
	lacksGUID := [8]byte(raw[8:]) == [8]byte{}
	return g.Version == 0 && lacksGUID && (g.Addr.IsUnspecified() || g.Addr.IsLinkLocalUnicast())
}
