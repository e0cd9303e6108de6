package mikrotik

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// A config is the switch's tables, as the commands so far have left them.
type config struct {
	sw     *fabric.Switch
	tables [numTables]table
	doubts iface.Doubts // doubts are about every port.
	// wildcards are the changes to ports that were found by something else than their names.
	// They also hold for the ports that the file names later, or never.
	wildcards []wildcard
	// numbered has the settings of ports that are given by number, which only the switch can turn into a name.
	numbered []*item
	// unclearFilter is a line that is not understood, and may drop packets.
	unclearFilter fabric.Line

	model    fabric.Fact[string]
	automaps fabric.Fact[bool] // automaps says whether the release maps a profile's own DSCP and PCP to it.
	exported bool              // exported says that the file has an export's header.
	// changed has the menus in which the file has commands. Those outside /interface are noted as "".
	changed map[string]bool

	budget int // budget is how many more items may be visited. It keeps the time linear in the file's size.
	err    error
}

type wildcard struct {
	menu  *menu
	query query
	edit  edit
}

// A table has the items of a menu, in their order.
type table struct {
	items []*item
	// byName has each item under every name that it has had, since what refers to an item follows a renaming.
	byName map[string]*item
}

// An item is a row of a table. Every method that only reads takes nil, as an item with no properties.
type item struct {
	line   fabric.Line
	values []value
	added  bool // added says that the file created the item, so that what it leaves out is the initial value.
	doubts iface.Doubts
	queues []*item // queues are those of a Tx manager.
}

// A value is that of one property. It has no line if the switch itself gave it.
type value struct {
	name, text string
	line       fabric.Line
}

var errTooMuchWork = errors.New("the commands visit too many items for a file of this size")

func newConfig(size int) *config {
	const baseBudget = 1 << 21
	c := &config{sw: new(fabric.Switch), changed: map[string]bool{}, budget: baseBudget + size}
	c.automaps = fabric.Guess(true)
	for _, b := range []struct {
		table tableID
		name  string
	}{
		{profiles, builtIn}, {qosMaps, builtIn}, {managers, builtIn}, {managers, offline}, {pfcProfiles, noPFC},
		{chips, "switch1"}, {settings, builtIn}, {identity, ""},
	} {
		c.insert(b.table, b.name, &item{added: true, values: []value{{"name", b.name, 0}, {"default", yes, 0}}})
	}
	c.named(profiles, builtIn).set(value{name: "traffic-class", text: strconv.Itoa(ordinaryClass)})
	c.addQueues(c.named(managers, builtIn))
	return c
}

// addQueues gives a Tx manager the queues of a switch from the factory.
func (c *config) addQueues(manager *item) {
	schedules := [...]string{lowGroup, lowGroup, lowGroup, highGroup, highGroup, highGroup, strict, strict}
	weights := [...]string{"1", "2", "3", "3", "4", "5", "1", "1"}
	for class := range dcb.NumPriorities {
		queue := &item{values: []value{
			{"tx-manager", manager.text("name"), 0}, {"traffic-class", strconv.Itoa(class), 0},
			{"schedule", schedules[class], 0}, {"weight", weights[class], 0},
		}}
		c.insert(queues, "", queue)
		manager.queues = append(manager.queues, queue)
	}
}

// queue returns one queue of a Tx manager, or nil for the manager "offline".
func (it *item) queue(class dcb.Priority) *item {
	if it == nil || it.queues == nil {
		return nil
	}
	return it.queues[class]
}

// spend counts visits to items, and reports whether the file is still within its limits.
func (c *config) spend(visits int) bool {
	c.budget -= visits
	if c.budget < 0 && c.err == nil {
		c.err = errTooMuchWork
	}
	return c.err == nil
}

func (c *config) insert(id tableID, name string, it *item) {
	c.tables[id].items = append(c.tables[id].items, it)
	c.rename(id, name, it)
}

func (c *config) rename(id tableID, name string, it *item) {
	t := &c.tables[id]
	if t.byName == nil {
		t.byName = map[string]*item{}
	}
	if name != "" {
		t.byName[name] = it
	}
}

// remove takes an item out of its table, unless it is built in.
func (c *config) remove(id tableID, it *item) {
	if it.is("default", yes) {
		return
	}
	t := &c.tables[id]
	c.spend(len(t.items))
	t.items = slices.DeleteFunc(t.items, func(other *item) bool { return other == it })
	for name, other := range t.byName {
		if other == it {
			delete(t.byName, name)
		}
	}
}

func (c *config) named(id tableID, name string) *item { return c.tables[id].byName[name] }

// enabled returns the items of a table that are not disabled.
func (c *config) enabled(id tableID) []*item {
	return slices.DeleteFunc(slices.Clone(c.tables[id].items), func(it *item) bool { return it.is("disabled", yes) })
}

// port returns the port of that name, which begins to exist when a line gives its factory name. It is nil for any
// other name.
func (c *config) port(name string, line fabric.Line) *item {
	if topSpeed(name) == 0 {
		return c.named(ports, name)
	}
	return c.openPort(name, line)
}

// openPort is port for a name that is known to be a port's.
func (c *config) openPort(name string, line fabric.Line) *item {
	if known := c.named(ports, name); known != nil {
		return known
	}
	if len(c.tables[ports].items) == fabric.MaxPorts {
		c.err = fabric.ErrTooManyPorts
		return nil
	}
	it := c.newPort(name, line)
	c.spend(len(c.wildcards))
	c.insert(ports, name, it)
	return it
}

func (c *config) newPort(name string, line fabric.Line) *item {
	const usualProperties = 8
	it := &item{line: line, values: make([]value, 0, usualProperties)}
	it.values = append(it.values, value{"name", name, 0}, value{"default-name", name, 0})
	for _, w := range c.wildcards {
		if matches, _ := w.query.matches(w.menu, it); matches {
			w.edit.applyTo(it)
		}
	}
	return it
}

// isWhole reports whether the file is a whole configuration, so that what it leaves out is as from the factory.
func (c *config) isWhole() bool { return c.sw.Hostname != "" || c.isWholeExport() }

// isWholeExport tells an export of everything from that of one menu, which has the same header.
func (c *config) isWholeExport() bool { return c.exported && c.changed[""] }

// shows reports whether the file has all that was changed in a menu.
func (c *config) shows(path string) bool { return c.isWhole() || c.exported && c.changed[path] }

func (it *item) lookup(name string) (value, bool) {
	if it != nil {
		for _, v := range it.values {
			if v.name == name {
				return v, true
			}
		}
	}
	return value{}, false
}

// text returns a property's value, or "" if it is not set.
func (it *item) text(name string) string {
	v, _ := it.lookup(name)
	return v.text
}

// lineOf returns the line that sets a property, or 0.
func (it *item) lineOf(name string) fabric.Line {
	v, _ := it.lookup(name)
	return v.line
}

func (it *item) is(name, text string) bool { return it.text(name) == text }

func (it *item) has(name string) bool {
	_, has := it.lookup(name)
	return has
}

// list returns the names in a property.
func (it *item) list(name string) []string {
	return strings.FieldsFunc(it.text(name), func(r rune) bool { return r == ',' })
}

func (it *item) set(v value) {
	if i := slices.IndexFunc(it.values, func(old value) bool { return old.name == v.name }); i >= 0 {
		it.values[i] = v
	} else {
		it.values = append(it.values, v)
	}
}

func (it *item) unset(name string) {
	it.values = slices.DeleteFunc(it.values, func(v value) bool { return v.name == name })
}

// fact returns a property of an item in a menu, with the initial value if no line sets it.
func (c *config) fact(path string, it *item, name string) fabric.Fact[string] {
	v, isSet := it.lookup(name)
	if !isSet {
		v.text = menus()[path].properties[name].initial
	}
	switch {
	case v.line != 0:
		return fabric.State(v.text, v.line)
	case it != nil && it.added:
		return fabric.Assume(v.text, it.line)
	case c.shows(path):
		return fabric.Assume(v.text, 0)
	}
	return fabric.Guess(v.text)
}

// number is fact for a property that is a number. It gives 0 for any other value.
func (c *config) number(path string, it *item, name string) fabric.Fact[int] {
	f := c.fact(path, it, name)
	n, _ := cli.Number(f.Value)
	return fabric.Derive(n, f)
}

// setOf reads a list of classes, PCPs or DSCPs.
func setOf(list string) cli.Set {
	set, _ := cli.ParseSet(list, dcb.NumDSCPs-1)
	return set
}
