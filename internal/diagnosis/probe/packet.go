package probe

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/rdma"
)

// A token tells our replies from those to other programs.
type token [8]byte

const (
	icmpHeader  = 8
	seqOffset   = 6                             // The sequence number is the last field of an echo's header.
	echoSize    = icmpHeader + len(token{}) + 1 // The last byte is the ToS that was sent.
	maxIPHeader = 60
)

// A family is what differs between IPv4 and IPv6.
type family struct {
	domain, protocol, level int
	header                  int // It is the size of the IP header.
	request                 icmp.Type
	reply                   byte

	// These are socket options, and the control messages of the same names.
	tos, receiveToS, mtuDiscover, receiveErrors, fragmentSize int
}

func familyOf(a netip.Addr) family {
	if a.Is4() {
		return family{
			domain: unix.AF_INET, protocol: unix.IPPROTO_ICMP, level: unix.SOL_IP, header: ipv4.HeaderLen,
			request: ipv4.ICMPTypeEcho, reply: byte(ipv4.ICMPTypeEchoReply),
			tos: unix.IP_TOS, receiveToS: unix.IP_RECVTOS, mtuDiscover: unix.IP_MTU_DISCOVER,
			receiveErrors: unix.IP_RECVERR, fragmentSize: unix.IP_RECVFRAGSIZE,
		}
	}
	return family{
		domain: unix.AF_INET6, protocol: unix.IPPROTO_ICMPV6, level: unix.SOL_IPV6, header: ipv6.HeaderLen,
		request: ipv6.ICMPTypeEchoRequest, reply: byte(ipv6.ICMPTypeEchoReply),
		tos: unix.IPV6_TCLASS, receiveToS: unix.IPV6_RECVTCLASS, mtuDiscover: unix.IPV6_MTU_DISCOVER,
		receiveErrors: unix.IPV6_RECVERR, fragmentSize: unix.IPV6_RECVFRAGSIZE,
	}
}

// encode puts the size in the sequence number, since an ICMP error may quote no more than the header.
func (f family) encode(t token, r request) ([]byte, error) {
	data := make([]byte, max(r.size-f.header, echoSize)-icmpHeader)
	copy(data, payload(t, r))
	echo := &icmp.Echo{ID: int(binary.BigEndian.Uint16(t[:])), Seq: r.size, Data: data}
	return (&icmp.Message{Type: f.request, Body: echo}).Marshal(nil) // The kernel adds IPv6's checksum.
}

// payload returns the start of a request's data, by which its reply is known.
func payload(t token, r request) []byte { return append(t[:], byte(r.tos)) }

// hasSizeOf reports whether packet, an echo or the start of one, has the size of r in its sequence number.
func hasSizeOf(packet []byte, r request) bool {
	return len(packet) >= icmpHeader && int(binary.BigEndian.Uint16(packet[seqOffset:])) == r.size
}

func (f family) isReply(packet []byte, t token, r request) bool {
	return hasSizeOf(packet, r) && packet[0] == f.reply && bytes.HasPrefix(packet[icmpHeader:], payload(t, r))
}

// decodeControl reads what the kernel says of a reply, or of an entry in the error queue.
func (f family) decodeControl(control []byte) answer {
	a := answer{outcome: echoed}
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, m := range messages {
		switch kind := int(m.Header.Type); {
		case int(m.Header.Level) != f.level:
		case kind == f.tos && len(m.Data) == 1:
			a.tos = rdma.ToS(m.Data[0])
		case kind == f.tos && len(m.Data) == 4:
			a.tos = rdma.ToS(binary.NativeEndian.Uint32(m.Data))
		case kind == f.fragmentSize:
			a.outcome = fragmented
		case kind == f.receiveErrors:
			return decodeError(m.Data)
		}
	}
	return a
}

// decodeError reads a struct sock_extended_err, and the sender's address that follows it.
func decodeError(data []byte) answer {
	var e unix.SockExtendedErr
	n, err := binary.Decode(data, binary.NativeEndian, &e)
	if err != nil {
		return answer{outcome: lost}
	}
	a := answer{outcome: refused, why: unix.Errno(e.Errno).Error()}
	if unix.Errno(e.Errno) == unix.EMSGSIZE {
		a = answer{outcome: tooBig}
	}
	switch sender := data[n:]; { // It is a sockaddr_in or a sockaddr_in6.
	case e.Origin == unix.SO_EE_ORIGIN_ICMP && len(sender) >= unix.SizeofSockaddrInet4:
		a.router = netip.AddrFrom4([4]byte(sender[4:]))
	case e.Origin == unix.SO_EE_ORIGIN_ICMP6 && len(sender) >= unix.SizeofSockaddrInet6:
		a.router = netip.AddrFrom16([16]byte(sender[8:]))
	}
	return a
}
