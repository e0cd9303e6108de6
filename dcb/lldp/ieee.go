package lldp

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/roce-host/roce-host/dcb"
)

// These are the sizes and flags of the TLVs of IEEE 802.1Qaz, after the OUI and subtype.
const (
	sizeofETS = 21
	sizeofPFC = 2
	sizeofApp = 3

	ieeeWilling      = 0x80
	ieeeCreditBased  = 0x40 // in ETS
	ieeeMACsecBypass = 0x40 // in PFC
)

func decodeETS(b []byte) *dcb.ETS {
	return &dcb.ETS{
		Willing:     b[0]&ieeeWilling != 0,
		CreditBased: b[0]&ieeeCreditBased != 0,
		Classes:     cmp.Or(b[0]&7, dcb.NumClasses), // Three bits hold 8 as 0.
		Schedule:    decodeSchedule(b[1:]),
	}
}

func decodeSchedule(b []byte) dcb.Schedule {
	s := dcb.Schedule{ClassOf: nibbles[dcb.Class](b), Bandwidth: [dcb.NumClasses]uint8(b[4:])}
	for class := range s.TSA {
		s.TSA[class] = dcb.TSA(b[12+class])
	}
	return s
}

// nibbles reads a table of four bits for each priority. Priority 0 is in the high half of the first byte.
func nibbles[T ~uint8](b []byte) (table [dcb.NumPriorities]T) {
	for i, pair := range b[:dcb.NumPriorities/2] {
		table[2*i], table[2*i+1] = T(pair>>4), T(pair&0xf)
	}
	return table
}

func decodePFC(b []byte) *PFC {
	return &PFC{
		Willing: b[0]&ieeeWilling != 0,
		PFC:     dcb.PFC{MACsecBypass: b[0]&ieeeMACsecBypass != 0, Classes: b[0] & 0xf, Enabled: dcb.PrioritySet(b[1])},
	}
}

func (d *DCBX) addApps(b []byte) {
	if d.Apps == nil {
		d.Apps = []dcb.App{}
	}
	for entry := range slices.Chunk(b, sizeofApp) {
		d.Apps = append(d.Apps, dcb.App{
			Priority: dcb.Priority(entry[0] >> 5),
			Selector: dcb.Selector(entry[0] & 7),
			Protocol: binary.BigEndian.Uint16(entry[1:]),
		})
	}
}
