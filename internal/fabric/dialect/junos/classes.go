package junos

import (
	"slices"
	"strconv"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// A class is a forwarding class. Junos only names its classes, so each is given a number for the model.
type class struct {
	name     string
	queue    fabric.Fact[fabric.Queue]
	lossless bool
	priority *tree.Node // its pfc-priority, or nil
	number   fabric.Class
	numbered bool     // false if no number was left for it
	losses   []string // the loss priorities with which traffic is classified into it
}

// defaultClasses has the forwarding classes that a QFX comes with.
var defaultClasses = map[string]class{
	"best-effort":     {queue: fabric.Assume[fabric.Queue](0, 0)},
	"fcoe":            {queue: fabric.Assume[fabric.Queue](3, 0), lossless: true},
	"no-loss":         {queue: fabric.Assume[fabric.Queue](4, 0), lossless: true},
	"network-control": {queue: fabric.Assume[fabric.Queue](7, 0)},
	"mcast":           {queue: fabric.Assume[fabric.Queue](8, 0)},
}

// class looks a forwarding class up, in the file and among the defaults. It gives nil for one that has no queue.
func (r *resolver) class(name string) *class {
	c := defaultClasses[name]
	definition := r.cos.At("forwarding-classes", "class", name)
	// A default class that is given a queue is lossless only if that is said again.
	if queue := definition.At("queue-num"); queue != nil {
		c = class{queue: fabric.State(fabric.Queue(queue.Int()), queue.Line())}
	} else if queue := r.classQueues[name]; queue != nil {
		c = class{queue: fabric.State(namedQueue(queue), queue.Line())}
	}
	if !c.queue.Known() {
		return nil
	}
	return &class{
		name:     name,
		queue:    c.queue,
		lossless: c.lossless || definition.At("no-loss") != nil,
		priority: definition.At("pfc-priority"),
	}
}

// namedQueue gives the queue whose number is the name of a node. The schema has checked that number.
func namedQueue(n *tree.Node) fabric.Queue {
	number, _ := strconv.Atoi(n.Name)
	return fabric.Queue(number)
}

// treatedLike reports whether the switch treats two classes alike, so that they may share a number.
func (c *class) treatedLike(other *class) bool {
	return c.queue.Value == other.queue.Value &&
		c.lossless == other.lossless &&
		c.priority.Value() == other.priority.Value()
}

// classes are the forwarding classes that one port uses.
type classes []*class

// find gives the first class that matches, or nil.
func (cs classes) find(matches func(*class) bool) *class {
	if i := slices.IndexFunc(cs, matches); i >= 0 {
		return cs[i]
	}
	return nil
}

func (cs classes) has(name string) bool {
	return slices.ContainsFunc(cs, func(c *class) bool { return c.name == name })
}

// assigned gives the forwarding class that a classifier's entry names, or nil.
func (cs classes) assigned(a assignment) *class {
	return cs.find(func(c *class) bool { return c.name == a.class || a.class == "" && c.queue.Value == 0 })
}

// behind gives the forwarding class that an entry of a DSCP or PCP map stands for, or nil.
func (cs classes) behind(entry fabric.Fact[fabric.Class]) *class {
	return cs.find(func(c *class) bool {
		return entry.Basis != fabric.Undetermined && c.numbered && c.number == entry.Value
	})
}

// assignNumbers gives each class its pfc-priority, or else its queue's number, or else a number above 7.
func (cs classes) assignNumbers() {
	var holders [fabric.NumClasses]*class
	claim := func(c *class, number int) {
		if c.numbered || number >= fabric.NumClasses {
			return
		}
		if holders[number] == nil || holders[number].treatedLike(c) {
			holders[number] = c
			c.number, c.numbered = fabric.Class(number), true
		}
	}
	for _, c := range cs {
		if c.priority != nil {
			claim(c, c.priority.Int())
		}
	}
	for _, c := range cs {
		claim(c, int(c.queue.Value))
	}
	for _, c := range cs {
		for number := dcb.NumPriorities; number < fabric.NumClasses; number++ {
			claim(c, number)
		}
	}
}
