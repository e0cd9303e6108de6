package host

import "github.com/roce-host/roce-host/internal/text"

// ReadConfig reads another program's configuration file, as UTF-8.
func (h *Host) ReadConfig(path string) ([]byte, error) {
	data, err := text.ReadIfRegular(h.Path(path), text.MiB)
	if err != nil {
		return nil, err
	}
	return text.Decode(data)
}
