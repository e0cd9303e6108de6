package dcb

import (
	"math/rand/v2"
	"testing"
)

func TestCEEScheduleKeepsGroupsApartFromTheStrictClass(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var groupOf, bandwidth [8]uint8
		for i, group := range random.Perm(9)[:8] {
			groupOf[i], bandwidth[i] = uint8(group), uint8(1+random.IntN(100))
			if group == 8 || random.IntN(8) == 0 {
				groupOf[i] = 15
			}
		}
		s := CEESchedule(groupOf, bandwidth)
		for p, group := range groupOf {
			class := s.ClassOf[p]
			right := s.TSA[class] == TSAStrict
			if group != 15 {
				right = class == Class(group) && s.TSA[class] == TSAETS && s.Bandwidth[class] == bandwidth[group]
			}
			if !right {
				t.Fatalf("priority %d of %v: %+v", p, groupOf, s)
			}
		}
	}
}
