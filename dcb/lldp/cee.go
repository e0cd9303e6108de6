package lldp

import (
	"encoding/binary"
	"slices"

	"github.com/roce-host/roce-host/dcb"
)

// These describe the sub-TLVs of CEE DCBX. Each feature starts with two versions, flags and a subtype.
const (
	ceeGroups = 2
	ceePFC    = 3
	ceeApps   = 4

	sizeofCEEHeader = 4
	sizeofCEEGroups = 13
	sizeofCEEPFC    = 2
	sizeofCEEApp    = 6

	ceeEnabled = 0x80
	ceeWilling = 0x40
)

// decodeCEE returns nil for a broken TLV. Of the features that are advertised as
// disabled, PFC reads as on for no priority, and the others as absent.
func decodeCEE(b []byte) *DCBX {
	features, err := splitTLVs(b)
	if err != nil {
		return nil
	}
	d := &DCBX{}
	for _, f := range features {
		if len(f.value) < sizeofCEEHeader {
			continue
		}
		flags, body := f.value[2], f.value[sizeofCEEHeader:]
		enabled, willing := flags&ceeEnabled != 0, flags&ceeWilling != 0
		switch {
		case f.kind == ceePFC && len(body) >= sizeofCEEPFC:
			d.PFC = &PFC{Willing: willing, PFC: dcb.PFC{Classes: body[1]}}
			if enabled {
				d.PFC.Enabled = dcb.PrioritySet(body[0])
			}
		case f.kind == ceeGroups && enabled && len(body) >= sizeofCEEGroups:
			schedule := dcb.CEESchedule(nibbles[uint8](body), [dcb.NumClasses]uint8(body[4:]))
			d.ETS = &dcb.ETS{Willing: willing, Schedule: schedule, Classes: body[12]}
		case f.kind == ceeApps && enabled && len(body)%sizeofCEEApp == 0:
			d.AppsWilling = willing
			d.addCEEApps(body)
		}
	}
	return d
}

// addCEEApps makes one App for each priority in an entry's bitmap.
func (d *DCBX) addCEEApps(b []byte) {
	if d.Apps == nil {
		d.Apps = []dcb.App{}
	}
	for entry := range slices.Chunk(b, sizeofCEEApp) {
		selector, ok := dcb.CEESelector(entry[2] & 3)
		if !ok {
			continue
		}
		for _, p := range dcb.PrioritySet(entry[5]).Priorities() {
			d.Apps = append(d.Apps, dcb.App{Selector: selector, Protocol: binary.BigEndian.Uint16(entry), Priority: p})
		}
	}
}
