package dcb

import (
	"errors"

	"github.com/roce-host/roce-host/internal/nlconn"
)

var errMalformed = errors.New("malformed dcbnl reply")

// decodeState reads the reply to cmdIEEEGet or cmdCEEGet, or an event, which
// has the same form. An object that is too short stays nil.
func decodeState(payload []byte) (State, error) {
	var s State
	if len(payload) < sizeofHeader {
		return s, errMalformed
	}
	for kind, value := range nlconn.Attrs(payload[sizeofHeader:]) {
		switch kind {
		case attrIfname:
			s.Interface = nlconn.String(value)
		case attrDCBX:
			if len(value) > 0 {
				s.Mode = new(Mode(value[0]))
			}
		case attrIEEE:
			s.decodeIEEE(value)
		case attrCEE:
			s.Peer = decodeCEEPeer(value)
		}
	}
	if s.Interface == "" {
		return State{}, errMalformed
	}
	return s, nil
}

// decodeByte reads a reply that is a single byte: a status or a mode.
func decodeByte(payload []byte, want uint16) (uint8, error) {
	if len(payload) >= sizeofHeader {
		for kind, value := range nlconn.Attrs(payload[sizeofHeader:]) {
			if kind == want && len(value) == 1 {
				return value[0], nil
			}
		}
	}
	return 0, errMalformed
}

func (s *State) decodeIEEE(nest []byte) {
	for kind, value := range nlconn.Attrs(nest) {
		switch kind {
		case attrETS:
			s.ETS = decodeETS(value)
		case attrPFC:
			s.PFC = decodePFC(value)
		case attrApps:
			s.Apps = decodeApps(value, attrApp)
		case attrMaxRate:
			s.MaxRate = decodeMaxRate(value)
		case attrBuffers:
			s.Buffers = decodeBuffers(value)
		case attrPeerETS:
			s.Peer.ETS = decodeETS(value)
		case attrPeerPFC:
			s.Peer.PFC = decodePFC(value)
		case attrPeerApps:
			s.Peer.Apps = decodePeerApps(value, attrApp)
		}
	}
}

func decodeETS(b []byte) *ETS {
	if len(b) < sizeofETS {
		return nil
	}
	return &ETS{
		Willing:     b[0] != 0,
		Classes:     b[1],
		CreditBased: b[2] != 0,
		RxBandwidth: table[uint8](b[etsRxBandwidthAt:]),
		Schedule: Schedule{
			Bandwidth: table[uint8](b[etsBandwidthAt:]),
			TSA:       table[TSA](b[etsTSAAt:]),
			ClassOf:   table[Class](b[etsClassOfAt:]),
		},
		Recommended: Schedule{
			Bandwidth: table[uint8](b[etsRecommendedBandwidthAt:]),
			TSA:       table[TSA](b[etsRecommendedTSAAt:]),
			ClassOf:   table[Class](b[etsRecommendedClassOfAt:]),
		},
	}
}

func decodePFC(b []byte) *PFC {
	if len(b) < sizeofPFC {
		return nil
	}
	p := &PFC{Classes: b[0], Enabled: PrioritySet(b[1]), MACsecBypass: b[2] != 0, Delay: nlconn.Uint16(b[pfcDelayAt:])}
	for i := range NumPriorities {
		p.Sent[i] = nlconn.Uint64(b[pfcSentAt+8*i:])
		p.Received[i] = nlconn.Uint64(b[pfcReceivedAt+8*i:])
	}
	return p
}

func decodeMaxRate(b []byte) *MaxRate {
	if len(b) < sizeofMaxRate {
		return nil
	}
	var rates MaxRate
	for i := range rates {
		rates[i] = Rate(nlconn.Uint64(b[8*i:]))
	}
	return &rates
}

func decodeBuffers(b []byte) *Buffers {
	if len(b) < sizeofBuffers {
		return nil
	}
	buffers := &Buffers{BufferOf: table[uint8](b), Total: nlconn.Uint32(b[buffersTotalAt:])}
	for i := range buffers.Size {
		buffers.Size[i] = nlconn.Uint32(b[buffersSizeAt+4*i:])
	}
	return buffers
}

// decodeApps reads a table whose entries are attributes of the type entryKind. An empty table gives nil.
func decodeApps(nest []byte, entryKind uint16) (apps []App) {
	for kind, b := range nlconn.Attrs(nest) {
		if kind == entryKind && len(b) >= sizeofApp {
			apps = append(apps, App{Selector: Selector(b[0]), Priority: Priority(b[1]), Protocol: nlconn.Uint16(b[2:])})
		}
	}
	return apps
}

// decodePeerApps translates selectors: the kernel fills the IEEE and the CEE
// reply from the same driver hook, which uses CEE's.
func decodePeerApps(nest []byte, entryKind uint16) []App {
	apps := decodeApps(nest, entryKind)
	for i, app := range apps {
		if selector, ok := CEESelector(uint8(app.Selector)); ok {
			apps[i].Selector = selector
		}
	}
	return apps
}

func decodeCEEPeer(nest []byte) (peer Peer) {
	for kind, b := range nlconn.Attrs(nest) {
		switch {
		case kind == attrCEEPeerGroups && len(b) >= sizeofCEEGroups:
			schedule := CEESchedule(table[uint8](b[ceeGroupOfAt:]), table[uint8](b[ceeBandwidthAt:]))
			peer.ETS = &ETS{Willing: b[0] != 0, Classes: b[3], Schedule: schedule}
		case kind == attrCEEPeerPFC && len(b) >= sizeofCEEPFC:
			peer.PFC = &PFC{Enabled: PrioritySet(b[2]), Classes: b[3]}
		case kind == attrCEEPeerApps:
			peer.Apps = decodePeerApps(b, attrCEEPeerApp)
		}
	}
	return peer
}

// table decodes a table that has one byte for each priority or class.
func table[T ~uint8](b []byte) (t [8]T) {
	for i := range t {
		t[i] = T(b[i])
	}
	return t
}
