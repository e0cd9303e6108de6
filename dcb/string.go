package dcb

import (
	"cmp"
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

var tsaNames = map[TSA]string{TSAStrict: "strict", TSACredit: "cbs", TSAETS: "ets", TSAVendor: "vendor"}

// String uses the words of iproute2's dcb: "strict", "cbs", "ets" and "vendor".
func (t TSA) String() string { return cmp.Or(tsaNames[t], strconv.Itoa(int(t))) }

// String uses the largest unit that gives a whole number, such as "10Gbit" or "2500Mbit". 0 is "unlimited".
func (r Rate) String() string {
	const megabit, gigabit Rate = 1e3, 1e6
	switch {
	case r == 0:
		return "unlimited"
	case r%gigabit == 0:
		return fmt.Sprintf("%dGbit", r/gigabit)
	case r%megabit == 0:
		return fmt.Sprintf("%dMbit", r/megabit)
	}
	return fmt.Sprintf("%dKbit", uint64(r))
}

var selectorNames = map[Selector]string{SelectTCP: "tcp", SelectUDP: "udp", SelectTCPOrUDP: "port", SelectDSCP: "dscp"}

// String gives an entry such as "dscp 26:3", "udp 4791:3" or "ethertype 0x8915:3".
func (a App) String() string {
	if a.Selector == SelectEtherType {
		return fmt.Sprintf("ethertype %#04x:%d", a.Protocol, a.Priority)
	}
	selector := cmp.Or(selectorNames[a.Selector], "selector-"+strconv.Itoa(int(a.Selector)))
	return fmt.Sprintf("%s %d:%d", selector, a.Protocol, a.Priority)
}
