package lldp

import "encoding/binary"

// Both pcap and pcapng are read by this package because gopacket's pcapgo imports all of
// gopacket/layers, which every start of a program would pay for.

// pcapOrder returns the byte order of a pcap file that starts with head, or nil if it is no pcap file.
func pcapOrder(head []byte) binary.ByteOrder {
	const microseconds, nanoseconds = 0xa1b2c3d4, 0xa1b23c4d
	return orderOf(head, microseconds, nanoseconds)
}

func readPcap(r *records, order binary.ByteOrder, each func(packet)) error {
	const (
		sizeofFileHeader = 24
		linkTypeAt       = 20

		sizeofPacketHeader = 16
		capturedLengthAt   = 8
		originalLengthAt   = 12
	)
	fileHeader, err := r.next(sizeofFileHeader)
	if err != nil {
		return err
	}
	link := linkType(order.Uint32(fileHeader[linkTypeAt:]))
	for !r.atEnd() {
		header, err := r.next(sizeofPacketHeader)
		if err != nil {
			return err
		}
		original := order.Uint32(header[originalLengthAt:])
		data, err := r.next(order.Uint32(header[capturedLengthAt:]))
		if err != nil {
			return err
		}
		each(packet{link: link, data: data, original: original})
	}
	return nil
}
