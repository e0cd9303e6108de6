package dcb

import (
	"fmt"
	"strconv"
	"strings"
)

// String gives the bits that are set, such as "host,ieee", or "none".
func (m Mode) String() string {
	if m == 0 {
		return "none"
	}
	var names []string
	for i, name := range [...]string{"host", "firmware", "cee", "ieee", "static"} {
		if bit := Mode(1) << i; m&bit != 0 {
			names = append(names, name)
			m &^= bit
		}
	}
	if m != 0 {
		names = append(names, fmt.Sprintf("%#x", uint8(m)))
	}
	return strings.Join(names, ",")
}

// String uses the words of iproute2's dcb: "strict", "cbs", "ets" and "vendor".
func (t TSA) String() string {
	switch t {
	case TSAStrict:
		return "strict"
	case TSACredit:
		return "cbs"
	case TSAETS:
		return "ets"
	case TSAVendor:
		return "vendor"
	}
	return strconv.Itoa(int(t))
}

// String uses the largest unit that gives a whole number, such as "10Gbit" or "2500Mbit". 0 is "unlimited".
func (r Rate) String() string {
	unit := "Kbit"
	switch {
	case r == 0:
		return "unlimited"
	case r%1e6 == 0:
		r, unit = r/1e6, "Gbit"
	case r%1e3 == 0:
		r, unit = r/1e3, "Mbit"
	}
	return strconv.FormatUint(uint64(r), 10) + unit
}

// String gives an entry such as "dscp 26:3", "udp 4791:3" or "ethertype 0x8915:3".
func (a App) String() string {
	var selector string
	switch a.Selector {
	case SelectEtherType:
		return fmt.Sprintf("ethertype %#04x:%d", a.Protocol, a.Priority)
	case SelectTCP:
		selector = "tcp"
	case SelectUDP:
		selector = "udp"
	case SelectTCPOrUDP:
		selector = "port"
	case SelectDSCP:
		selector = "dscp"
	default:
		selector = "selector-" + strconv.Itoa(int(a.Selector))
	}
	return fmt.Sprintf("%s %d:%d", selector, a.Protocol, a.Priority)
}
