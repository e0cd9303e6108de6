package setting

import (
	"errors"
	"io/fs"
	"strconv"

	"github.com/roce-host/roce-host/internal/host"
)

// readKnob reads a number from a file that only some drivers have.
func readKnob(port *host.Port, what, path string) (uint8, error) {
	content, err := port.Host.Kernel.Files.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, unsupported("%s has no knob for %s", port.Driver.Name, what)
	}
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(content, 0, 8)
	return uint8(n), err
}

// writeKnob writes a number, unless the file has it already.
func writeKnob(port *host.Port, path string, value uint8) error {
	if have, err := readKnob(port, path, path); err == nil && have == value {
		return nil
	}
	return port.Host.Kernel.Files.Write(strconv.Itoa(int(value)), path)
}
