package lldp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxRecord is Wireshark's limit for a pcapng block, and far above any packet.
const maxRecord = 16 << 20

// records reads the pieces of a file into one buffer.
type records struct {
	in  *bufio.Reader
	buf []byte
}

func (r *records) atEnd() bool {
	_, err := r.in.Peek(1)
	return errors.Is(err, io.EOF)
}

// next returns bytes that are valid until it is called again.
func (r *records) next(size uint32) ([]byte, error) {
	if size > maxRecord {
		return nil, fmt.Errorf("broken capture: a record of %d bytes, above the limit of %d", size, maxRecord)
	}
	if int(size) > len(r.buf) {
		r.buf = make([]byte, size)
	}
	_, err := io.ReadFull(r.in, r.buf[:size])
	return r.buf[:size], cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutShort
	}
	return err
}

// orderOf returns the byte order in which b starts with one of the magic numbers, or nil.
func orderOf(b []byte, magics ...uint32) binary.ByteOrder {
	for _, order := range [...]binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, magic := range magics {
			if len(b) >= 4 && order.Uint32(b) == magic {
				return order
			}
		}
	}
	return nil
}
