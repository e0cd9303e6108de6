package dcb

import "slices"

// CEESchedule states the priority groups of CEE, the pre-standard DCBX, in
// IEEE's terms. Groups 0 to 7 become the ETS classes of the same numbers. Group
// 15, which has no bandwidth limit, becomes a strict class: the highest one that
// no priority is in. So do the reserved groups, 8 to 14.
func CEESchedule(groupOf [NumPriorities]uint8, bandwidth [NumClasses]uint8) Schedule {
	s := Schedule{Bandwidth: bandwidth}
	for class := range s.TSA {
		s.TSA[class] = TSAETS
	}
	// While one priority is outside the eight groups, one of them is free.
	strict := uint8(NumClasses - 1)
	for strict > 0 && slices.Contains(groupOf[:], strict) {
		strict--
	}
	for p, group := range groupOf {
		if group >= NumClasses {
			group = strict
			s.TSA[strict] = TSAStrict
			s.Bandwidth[strict] = 0
		}
		s.ClassOf[p] = Class(group)
	}
	return s
}

// CEESelector translates the selector of a CEE APP entry, if it is one of the two that CEE defines.
func CEESelector(cee uint8) (Selector, bool) {
	switch cee {
	case 0:
		return SelectEtherType, true
	case 1:
		return SelectTCPOrUDP, true
	}
	return 0, false
}
