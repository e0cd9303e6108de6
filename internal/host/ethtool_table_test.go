package host

import (
	"errors"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTheKernelCannotWritePastAGuardedBuffer(t *testing.T) {
	page := os.Getpagesize()
	for size, usable := range map[int]int{1: page, page: page, page + 1: 2 * page} {
		buffer, err := mapGuarded(size)
		if err != nil {
			t.Fatal(err)
		}
		// uname stands in for a table: it fills a structure of a fixed size, or fails.
		fillAt := func(offset int) error { return unix.Uname((*unix.Utsname)(unsafe.Pointer(&buffer[offset]))) }
		last := usable - int(unsafe.Sizeof(unix.Utsname{}))
		if err := fillAt(last); err != nil {
			t.Errorf("%d bytes: a write up to the end gives %v", size, err)
		}
		if err := fillAt(last + 1); !errors.Is(err, unix.EFAULT) {
			t.Errorf("%d bytes: a write past the end gives %v", size, err)
		}
		if err := unix.Munmap(buffer); err != nil {
			t.Error(err)
		}
	}
}
