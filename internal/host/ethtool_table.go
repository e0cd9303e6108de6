package host

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// A stringSet is one of a driver's lists of names.
type stringSet uint32

const (
	setStatistics   stringSet = ethtool.ETH_SS_STATS
	setPrivateFlags stringSet = ethtool.ETH_SS_PRIV_FLAGS
)

var errCountChanged = errors.New("the driver's list changed while it was read")

// count returns how many names a set has now. A set that the driver lacks gives unix.EOPNOTSUPP.
func (e *ethtoolIoctl) count(name string, set stringSet) (int, error) {
	// This is struct ethtool_sset_info, with room for the count of one set.
	info := struct {
		command, _ uint32
		sets       uint64
		count      uint32
	}{command: unix.ETHTOOL_GSSET_INFO, sets: 1 << set}
	if err := e.ioctl(name, unsafe.Pointer(&info)); err != nil {
		return 0, err
	}
	// The kernel logs a warning when it is asked for an empty table, so an empty set counts as none.
	if info.sets == 0 || info.count == 0 {
		return 0, unix.EOPNOTSUPP
	}
	return int(info.count), nil
}

// names returns the names of a set, in the driver's order.
func (e *ethtoolIoctl) names(name string, set stringSet) ([]string, error) {
	count, err := e.count(name, set)
	if err != nil {
		return nil, err
	}
	table, err := e.table(name, []uint32{unix.ETHTOOL_GSTRINGS, uint32(set)}, count, ethtool.ETH_GSTRING_LEN)
	if err != nil {
		return nil, err
	}
	names := make([]string, 0, count)
	for entry := range slices.Chunk(table, ethtool.ETH_GSTRING_LEN) {
		names = append(names, unix.ByteSliceToString(entry))
	}
	return names, nil
}

// values returns the statistics in the order of their names, of which there were count.
func (e *ethtoolIoctl) values(name string, count int) ([]uint64, error) {
	values := make([]uint64, count)
	table, err := e.table(name, []uint32{unix.ETHTOOL_GSTATS}, count, binary.Size(uint64(0)))
	if err != nil {
		return nil, err
	}
	_, err = binary.Decode(table, binary.NativeEndian, values)
	return values, err
}

// table runs a command whose structure is some header words, a count, and that many entries. It returns the
// entries, or errCountChanged if the driver no longer has count of them.
//
// Most kernels write as many entries as the driver has at that moment, whatever count they are given, so the
// buffer ends at a guard page. Newer ones write none, and answer with a count of 0.
func (e *ethtoolIoctl) table(name string, header []uint32, count, entrySize int) ([]byte, error) {
	request, err := binary.Append(nil, binary.NativeEndian, append(header, uint32(count)))
	if err != nil {
		return nil, err
	}
	size := len(request) + count*entrySize
	buffer, err := mapGuarded(size)
	if err != nil {
		return nil, fmt.Errorf("map a buffer for ethtool: %w", err)
	}
	defer func() { _ = unix.Munmap(buffer) }()

	copy(buffer, request)
	err = e.ioctl(name, unsafe.Pointer(&buffer[0]))
	switch {
	case errors.Is(err, unix.EFAULT):
		return nil, errCountChanged
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(buffer, request): // The kernel has put its own count into the request.
		return nil, errCountChanged
	}
	return bytes.Clone(buffer[len(request):size]), nil
}

// mapGuarded maps at least size bytes, and after them a page that cannot be written. A kernel that writes
// too much gets EFAULT there, where it would otherwise overwrite the program's memory.
func mapGuarded(size int) ([]byte, error) {
	page := os.Getpagesize()
	usable := (size + page - 1) / page * page
	buffer, err := unix.Mmap(-1, 0, usable+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	if err := unix.Mprotect(buffer[usable:], unix.PROT_NONE); err != nil {
		return nil, errors.Join(err, unix.Munmap(buffer))
	}
	return buffer, nil
}
