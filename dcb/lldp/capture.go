package lldp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

var (
	// ErrNotCapture means that a file is neither pcap nor pcapng.
	ErrNotCapture = errors.New("not a pcap or pcapng capture")
	// ErrCutShort means that a capture ends inside a packet, as when tcpdump was killed or still runs.
	ErrCutShort = errors.New("the capture ends in the middle of a packet")
)

// A Speaker is the last frame of one chassis and port in a capture.
type Speaker struct {
	Neighbor
	Packet int // from 1, as Wireshark counts
}

// IsCapture reports whether a file that starts with head is pcap or pcapng. It needs 12 bytes.
func IsCapture(head []byte) bool { return pcapOrder(head) != nil || pcapngOrder(head) != nil }

// ReadCapture returns the speakers in a pcap or pcapng file, in order of first
// appearance. The capturing host is often one of them. It reads Ethernet
// captures, and those of "tcpdump -i any".
//
// Packets that cannot be read are passed over, unless that leaves no speaker:
// then the first of them is the error. With [ErrCutShort], the speakers up to the
// cut are returned too.
func ReadCapture(r io.Reader) ([]Speaker, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(sizeofBlockFrame)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	c := collector{places: map[[2]ID]int{}}
	switch {
	case pcapOrder(head) != nil:
		err = readPcap(&records{in: in}, pcapOrder(head), c.add)
	case pcapngOrder(head) != nil:
		err = readPcapng(&records{in: in}, c.add)
	default:
		return nil, ErrNotCapture
	}
	switch {
	case err != nil && !errors.Is(err, ErrCutShort):
		return nil, err
	case err == nil && len(c.speakers) == 0:
		return nil, c.firstErr
	}
	return c.speakers, err
}

// A collector keeps the last frame of each speaker.
type collector struct {
	speakers []Speaker
	places   map[[2]ID]int // the index in speakers, by chassis and port
	packets  int
	firstErr error // of the first LLDP frame that could not be read
}

func (c *collector) add(p packet) {
	c.packets++
	neighbor, err := p.decode()
	if err != nil {
		if c.firstErr == nil && !errors.Is(err, ErrNotLLDP) {
			c.firstErr = fmt.Errorf("packet %d: %w", c.packets, err)
		}
		return
	}
	key := [2]ID{neighbor.ChassisID, neighbor.PortID}
	if _, known := c.places[key]; !known {
		c.places[key] = len(c.speakers)
		c.speakers = append(c.speakers, Speaker{})
	}
	c.speakers[c.places[key]] = Speaker{Neighbor: neighbor, Packet: c.packets}
}

// A linkType is one of tcpdump.org's LINKTYPE values.
type linkType uint16

const (
	linkEthernet linkType = 1
	linkCooked   linkType = 113
	linkCooked2  linkType = 276
)

type packet struct {
	link     linkType
	data     []byte
	original uint32 // the length on the wire
}

// decode finds the source address, the EtherType and the payload in the header of the packet's link type.
// "tcpdump -i any" writes Linux's cooked headers in place of Ethernet's.
func (p packet) decode() (n Neighbor, err error) {
	switch b := p.data; {
	case p.link == linkEthernet:
		n, err = Decode(b)
	case p.link == linkCooked && len(b) >= 16:
		n, err = decodeAfterHeader(b[6:12], binary.BigEndian.Uint16(b[14:]), b[16:])
	case p.link == linkCooked2 && len(b) >= 20:
		n, err = decodeAfterHeader(b[12:18], binary.BigEndian.Uint16(b), b[20:])
	default:
		return n, fmt.Errorf("no Ethernet frame (link type %d)", p.link)
	}
	// A cut between two TLVs would pass for a frame without the later ones.
	if !errors.Is(err, ErrNotLLDP) && int64(p.original) > int64(len(p.data)) {
		return Neighbor{}, fmt.Errorf("only %d of the frame's %d bytes were captured: use tcpdump -s 0",
			len(p.data), p.original)
	}
	return n, err
}
