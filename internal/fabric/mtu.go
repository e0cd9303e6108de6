package fabric

// An MTU is a port's size limit, in the vendor's terms and in ours.
type MTU struct {
	Stated int // Stated is the number in the configuration.
	IP     int // IP is the largest untagged IP packet that passes.
	Tagged int // Tagged is the largest that passes with a VLAN tag.
	Slack  int // Slack is how much greater those two may be, where it is not sure what Stated counts.
}

// Framing is how many bytes a vendor's MTU counts beyond the IP packet: {} for
// a payload, {18, 22} for a frame with its FCS, {32, 32} on OS10.
type Framing struct {
	Untagged, Tagged int
	Slack            int // Slack is how many of those bytes no manual confirms.
}

// MTU interprets a number from a configuration.
func (f Framing) MTU(stated int) MTU {
	return MTU{Stated: stated, IP: max(stated-f.Untagged, 0), Tagged: max(stated-f.Tagged, 0), Slack: f.Slack}
}

// UnsureMTU interprets a number that may count a frame's header, tag and FCS, or only its payload.
func UnsureMTU(stated int) MTU {
	const (
		tag     = 4
		headers = 14 + tag + 4 // These are the Ethernet header, a VLAN tag and the FCS.
	)
	least := max(stated-headers, 0)
	return MTU{Stated: stated, IP: min(least+tag, stated), Tagged: least, Slack: headers}
}

// Stated is the least number to configure so that the wanted packets pass.
func (f Framing) Stated(w *Wanted) int {
	if w.VLAN != 0 {
		return w.MTU + f.Tagged
	}
	return w.MTU + f.Untagged
}
