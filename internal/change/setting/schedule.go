package setting

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/text"
)

// effective drops the bandwidth of classes that do not share it: drivers read it back as they please.
func effective(s dcb.Schedule) dcb.Schedule {
	for class, tsa := range s.TSA {
		if tsa != dcb.TSAETS {
			s.Bandwidth[class] = 0
		}
	}
	return s
}

// shareOf words the treatment of a class. Firmware can report the reserved class 15.
func shareOf(s dcb.Schedule, class dcb.Class) string {
	switch {
	case class >= dcb.NumClasses:
		return "unscheduled"
	case s.TSA[class] == dcb.TSAETS:
		return fmt.Sprintf("%d%%", s.Bandwidth[class])
	}
	return s.TSA[class].String()
}

// showSchedule words the priorities of each class with its share: "0-2,4-5,7=50% 3=50% 6=strict".
func showSchedule(s dcb.Schedule) string {
	if !slices.ContainsFunc(s.TSA[:], func(tsa dcb.TSA) bool { return tsa != dcb.TSAVendor }) {
		return "the vendor's default"
	}
	var parts []string
	rest := ""
	classOf := func(priority dcb.Priority) dcb.Class { return s.ClassOf[priority] }
	for _, together := range text.GroupBy(allPriorities.Priorities(), classOf) {
		if share := shareOf(s, s.ClassOf[together[0]]); share == "0%" && len(together) == 1 {
			rest = " rest=0%"
		} else {
			parts = append(parts, text.Ranges(together)+"="+share)
		}
	}
	return strings.TrimSpace(strings.Join(parts, " ") + rest)
}

// treatsAlike compares two schedules by their effect, whatever the classes' numbers.
func treatsAlike(a, b dcb.Schedule, priorities []dcb.Priority) bool {
	a, b = effective(a), effective(b)
	for _, p := range priorities {
		inA, inB := a.ClassOf[p], b.ClassOf[p]
		if max(inA, inB) >= dcb.NumClasses || a.TSA[inA] != b.TSA[inB] || a.Bandwidth[inA] != b.Bandwidth[inB] {
			return false
		}
		for _, q := range priorities {
			if (inA == a.ClassOf[q]) != (inB == b.ClassOf[q]) {
				return false
			}
			// Of two strict classes, the higher goes first.
			bothStrict := b.TSA[inB] == dcb.TSAStrict && b.TSA[b.ClassOf[q]] == dcb.TSAStrict
			if bothStrict && (inA < a.ClassOf[q]) != (inB < b.ClassOf[q]) {
				return false
			}
		}
	}
	return true
}
