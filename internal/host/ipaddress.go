package host

import (
	"cmp"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// These are offsets in struct ifaddrmsg.
const (
	addressLengthAt = 1
	addressFlagsAt  = 2
	addressLinkAt   = 4
)

const (
	// IFA_PROTO says who made an address, since Linux 5.18. The values from 1 to 3 are the kernel's own.
	ifaProto        = 11
	lastKernelProto = 3

	// These flags are chosen by whoever adds an address. The others report its state.
	chosenAddressFlags = unix.IFA_F_NODAD | unix.IFA_F_HOMEADDRESS | unix.IFA_F_MANAGETEMPADDR |
		unix.IFA_F_NOPREFIXROUTE | unix.IFA_F_MCAUTOJOIN
)

func decodeAddress(header, attrs []byte) []ipEntry {
	if header[0] != unix.AF_INET6 {
		return nil
	}
	flags := uint32(header[addressFlagsAt])
	header[addressFlagsAt] = byte(flags & chosenAddressFlags)
	message := header
	var local, address netip.Addr
	kernelMade := false
	for kind, value := range nlconn.Attrs(attrs) {
		switch kind {
		case unix.IFA_LOCAL: // present only beside a peer, which is then in IFA_ADDRESS
			local = addrOf(value)
		case unix.IFA_ADDRESS:
			address = addrOf(value)
		case unix.IFA_FLAGS:
			flags = nlconn.Uint32(value)
			value = nl.Uint32Attr(flags & chosenAddressFlags)
		case ifaProto:
			kernelMade = nlconn.Uint8(value) != 0 && nlconn.Uint8(value) <= lastKernelProto
		}
		message = appendAttr(message, kind, value)
	}
	own := cmp.Or(local, address)
	// The kernel marks an address as permanent exactly when its valid lifetime is infinite.
	lasting := flags&unix.IFA_F_PERMANENT != 0
	return []ipEntry{{
		message:   message,
		static:    lasting && flags&unix.IFA_F_STABLE_PRIVACY == 0 && !kernelMade,
		key:       netip.PrefixFrom(own, int(header[addressLengthAt])).String(),
		hops:      []hop{{link: int(nlconn.Uint32(header[addressLinkAt:]))}},
		address:   own,
		tentative: flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) == unix.IFA_F_TENTATIVE,
	}}
}

// generatesAddress reports whether the kernel derives addr from the link's MAC whenever the link comes up.
// Before Linux 5.18, nothing in the message tells such an address from a hand-made one.
func (h *Host) generatesAddress(link *Link, addr netip.Addr) bool {
	if addr != eui64LinkLocal(link.Address) {
		return false
	}
	const modeEUI64 = "0"
	mode, err := h.Kernel.Files.Read("proc/sys/net/ipv6/conf", link.Name, "addr_gen_mode")
	return err == nil && mode == modeEUI64
}

// eui64LinkLocal follows RFC 4291, appendix A. It gives the zero Addr unless mac is Ethernet's.
func eui64LinkLocal(mac net.HardwareAddr) netip.Addr {
	if len(mac) != 6 {
		return netip.Addr{}
	}
	return netip.AddrFrom16([16]byte{0xfe, 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
}
