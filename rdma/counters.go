package rdma

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// Counters reads a port's counters and hw_counters, under the driver's names.
// One that cannot be read is absent; it is an error only if neither folder can
// be listed. port_xmit_data and port_rcv_data count in units of 4 bytes.
func (f FS) Counters(p Port) (map[string]uint64, error) {
	counters := map[string]uint64{}
	standardErr := readCounters(f.portPath(p, "counters"), counters)
	driverErr := readCounters(f.portPath(p, "hw_counters"), counters)
	if standardErr != nil && driverErr != nil {
		return nil, errors.Join(standardErr, driverErr)
	}
	// This one is a setting: how long the kernel caches the others.
	delete(counters, "lifespan")
	return counters, nil
}

func readCounters(dir string, counters map[string]uint64) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if n, err := readParsed(filepath.Join(dir, file.Name()), parseCount); err == nil {
			counters[file.Name()] = n
		}
	}
	return err
}

func parseCount(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }
