package nlconn

import (
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// Attrs yields the type and value of each attribute in b, without the flag
// bits of the type. It stops at the first attribute that does not fit.
func Attrs(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for rest := b; len(rest) >= unix.NLA_HDRLEN; {
			size := int(binary.NativeEndian.Uint16(rest))
			if size < unix.NLA_HDRLEN || size > len(rest) {
				return
			}
			kind := binary.NativeEndian.Uint16(rest[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
			if !yield(kind, rest[unix.NLA_HDRLEN:size:size]) {
				return
			}
			rest = skip(rest, size)
		}
	}
}

// Uint8 reads an attribute's value. It and the wider functions give 0 for a value that is too short.
func Uint8(value []byte) uint8 { return orZero(value, 1)[0] }

// Uint16 reads a host-endian value.
func Uint16(value []byte) uint16 { return binary.NativeEndian.Uint16(orZero(value, 2)) }

// Uint32 reads a host-endian value.
func Uint32(value []byte) uint32 { return binary.NativeEndian.Uint32(orZero(value, 4)) }

// Uint64 reads a host-endian value.
func Uint64(value []byte) uint64 { return binary.NativeEndian.Uint64(orZero(value, 8)) }

// orZero returns value, or size zero bytes if value has fewer than that.
func orZero(value []byte, size int) []byte {
	if len(value) < size {
		return make([]byte, size)
	}
	return value
}

// String copies a value up to its first NUL.
func String(value []byte) string { return unix.ByteSliceToString(value) }

func align(size int) int { return (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1) }

// skip drops size bytes and their padding, which the last item may lack.
func skip(b []byte, size int) []byte {
	if size < 0 || size >= len(b) {
		return nil
	}
	return b[min(align(size), len(b)):]
}
