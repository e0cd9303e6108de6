package lldp

import (
	"encoding/binary"
	"errors"
)

const (
	blockInterface      = 1
	blockSimplePacket   = 3
	blockEnhancedPacket = 6
	blockSection        = 0x0a0d0d0a

	sizeofBlockFrame = 12 // the type, and the length before and after the body
)

var errBrokenBlock = errors.New("broken capture: a pcapng block contradicts itself")

// pcapngOrder returns the byte order of the section that head starts, or nil if it starts none.
func pcapngOrder(head []byte) binary.ByteOrder {
	const magic = 0x1a2b3c4d
	if len(head) < sizeofBlockFrame || binary.BigEndian.Uint32(head) != blockSection {
		return nil
	}
	return orderOf(head[8:], magic)
}

// A section has its own byte order and interfaces. Files joined with cat have several.
type section struct {
	order binary.ByteOrder
	links []linkType // by the number of the interface
}

// readPcapng needs a file that starts with a section.
func readPcapng(r *records, each func(packet)) error {
	var s section
	for !r.atEnd() {
		head, err := r.in.Peek(sizeofBlockFrame)
		if err != nil {
			return cutShort(err)
		}
		if order := pcapngOrder(head); order != nil {
			s = section{order: order}
		}
		size := s.order.Uint32(head[4:])
		if size < sizeofBlockFrame {
			return errBrokenBlock
		}
		block, err := r.next(size)
		if err != nil {
			return err
		}
		lengthsAgree := s.order.Uint32(block[size-4:]) == size
		if !lengthsAgree || !s.read(s.order.Uint32(block), block[8:size-4], each) {
			return errBrokenBlock
		}
	}
	return nil
}

// read takes in one block, and reports whether it is sound.
func (s *section) read(kind uint32, body []byte, each func(packet)) bool {
	switch kind {
	case blockInterface:
		if len(body) < 2 {
			return false
		}
		s.links = append(s.links, linkType(s.order.Uint16(body)))
	case blockEnhancedPacket:
		if len(body) < 20 {
			return false
		}
		iface, captured := s.order.Uint32(body), s.order.Uint32(body[12:])
		data := body[20:]
		if iface >= uint32(len(s.links)) || captured > uint32(len(data)) {
			return false
		}
		each(packet{link: s.links[iface], data: data[:captured], original: s.order.Uint32(body[16:])})
	case blockSimplePacket:
		if len(body) < 4 || len(s.links) == 0 {
			return false
		}
		original, data := s.order.Uint32(body), body[4:]
		each(packet{link: s.links[0], data: data[:min(original, uint32(len(data)))], original: original})
	}
	return true
}
