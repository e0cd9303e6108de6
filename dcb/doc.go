// Package dcb reads and writes a NIC's Data Center Bridging settings through
// dcbnl, Linux's netlink interface for DCBX, PFC, ETS and APP.
//
// Reading needs no privilege; writing needs CAP_NET_ADMIN. Drivers treat writes
// differently: some reset the link even for an equal value, some round or ignore
// parts, and the kernel reports success where a driver has no setter at all. So
// read first, write only what differs, and read back.
package dcb
