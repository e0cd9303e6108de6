package lldp

import "encoding/binary"

// The two formats are read here because gopacket's pcapgo imports all of
// gopacket/layers, which every start of a program would pay for.

func pcapOrder(head []byte) binary.ByteOrder {
	const microseconds, nanoseconds = 0xa1b2c3d4, 0xa1b23c4d
	return orderOf(head, microseconds, nanoseconds)
}

func readPcap(r *records, order binary.ByteOrder, each func(packet)) error {
	const sizeofFileHeader, sizeofPacketHeader = 24, 16
	header, err := r.next(sizeofFileHeader)
	if err != nil {
		return err
	}
	p := packet{link: linkType(order.Uint32(header[20:]))}
	for !r.atEnd() {
		if header, err = r.next(sizeofPacketHeader); err != nil {
			return err
		}
		p.original = order.Uint32(header[12:])
		if p.data, err = r.next(order.Uint32(header[8:])); err != nil {
			return err
		}
		each(p)
	}
	return nil
}
