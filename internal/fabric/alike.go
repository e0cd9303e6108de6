package fabric

import (
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/text"
)

// Alike gathers the ports that differ in nothing but their names and lines, so
// that they are judged and shown once. vlans says which part of a trunk's list
// matters to the caller.
func Alike[V comparable](ports []*Port, vlans func(*VLANSet) V) [][]*Port {
	type likeness struct {
		shutdown                                bool
		speed                                   Speed
		mtu                                     Fact[MTU]
		mode                                    Fact[Mode]
		tagged                                  Fact[V]
		pause                                   Fact[bool]
		trust                                   Fact[Trust]
		pfc, headroom                           Fact[dcb.PrioritySet]
		dscp, pcp, pauses, queueOf, stops, exit int
		caveats                                 string
	}
	dscp := numbering(func(m *DSCPMap) { unlineAll(m[:]) })
	pcp := numbering(func(m *PCPMap) { unlineAll(m[:]) })
	pauses := numbering(func(m *PauseMap) { unlineAll(m[:]) })
	queueOf := numbering(func(m *QueueMap) { unlineAll(m[:]) })
	stops := numbering(func(m *StopMap) { unlineAll(m[:]) })
	exit := numbering(func(queues *Queues) {
		for q, e := range queues {
			queues[q] = Egress{unline(e.Share), unline(e.ECN), unline(e.Thresholds)}
		}
	})
	return text.GroupBy(ports, func(p *Port) likeness {
		var caveats []byte
		for _, c := range p.Caveats {
			caveats = fmt.Append(caveats, c.Step, c.Text, c.Guess)
		}
		return likeness{
			p.Shutdown, p.Speed, unline(p.MTU), unline(p.Mode), unline(Derive(vlans(p.Tagged.Value), p.Tagged)),
			unline(p.Pause), unline(p.Trust), unline(p.PFC), unline(p.Headroom),
			dscp(p.DSCP), pcp(p.PCP), pauses(p.Pauses), queueOf(p.QueueOf), stops(p.Stops), exit(p.Queues), string(caveats),
		}
	})
}

// numbering gives tables the same number if they are equal after strip, and nil 0.
func numbering[T comparable](strip func(*T)) func(*T) int {
	byAddress, byValue := map[*T]int{nil: 0}, map[T]int{}
	var bare, previous T
	var number int
	return func(table *T) int {
		if known, ok := byAddress[table]; ok {
			return known
		}
		bare = *table
		strip(&bare)
		if number == 0 || bare != previous { // comparing is cheaper than hashing
			if previous, number = bare, byValue[bare]; number == 0 {
				number = len(byValue) + 1
				byValue[bare] = number
			}
		}
		byAddress[table] = number
		return number
	}
}

// unline keeps only whether there is a line.
func unline[T any](f Fact[T]) Fact[T] {
	f.Line = min(f.Line, 1)
	return f
}

func unlineAll[T any](table []Fact[T]) {
	for i := range table {
		table[i].Line = min(table[i].Line, 1)
	}
}
