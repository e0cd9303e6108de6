package mikrotik

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/text"
)

// This file runs one command against the tables.

// An edit is what a command does to each item that it selects.
type edit struct {
	selector string // selector is the word that says which items, or empty.
	values   []value
	appended []value // appended are added to the lists that the properties have.
	unset    []string
	doubts   iface.Doubts
	decides  fabric.Step // decides is what the properties bear on.
	unclear  fabric.Line // unclear is the first line with a property that is not understood.
}

func (e *edit) applyTo(it *item) {
	for _, v := range e.values {
		it.set(v)
	}
	for _, v := range e.appended {
		v.text = it.text(v.name) + "," + v.text
		it.set(v)
	}
	for _, name := range e.unset {
		it.unset(name)
	}
	it.doubts.Merge(&e.doubts)
}

func (c *config) apply(cmd command) {
	m := menus()[cmd.path]
	isBelowPorts := strings.HasPrefix(cmd.path, menuEthernet+" ") || strings.HasPrefix(cmd.path, menuBridge+" ")
	switch {
	case slices.Contains(harmlessVerbs, cmd.verb):
	case slices.Contains(sweepingVerbs, cmd.verb):
		c.sw.NotUnderstood(cmd.line, cmd.verb)
		c.doubts.Add(fabric.StepsQoS|stepsLink, cmd.line)
	case m == nil && isBelowPorts:
		c.doubt(cmd, &menu{}, fabric.StepsQoS|fabric.StepVLAN)
	case m != nil && m.table != noTable:
		c.change(cmd, m)
	}
	if !slices.Contains(changingVerbs, cmd.verb) {
		return
	}
	if strings.HasPrefix(cmd.path, "interface") {
		c.changed[cmd.path] = true
	} else {
		c.changed[""] = true
	}
}

// report quotes a command by its menu, its verb and the name of a property. Any other word might be a password.
func (c *config) report(cmd command, line fabric.Line, property string) {
	path := cmd.path
	for path != "" && menus()[path] == nil && submenus()[path].names == nil {
		path = path[:max(strings.LastIndexByte(path, ' '), 0)]
	}
	unknown, _, _ := strings.Cut(strings.TrimSpace(cmd.path[len(path):]), " ")
	c.sw.NotUnderstood(line, strings.Join(strings.Fields("/"+path+" "+unknown+" "+cmd.verb+" "+property+" ..."), " "))
}

// doubt reports a command of which it is not known which items it changes, or how.
func (c *config) doubt(cmd command, m *menu, steps fabric.Step) {
	if m.open && m.table != staticHosts && m.table != authenticators {
		return
	}
	c.report(cmd, cmd.line, "")
	c.doubts.Add(steps, cmd.line)
	if m.table == rules || m.open {
		c.unclearFilter = cmp.Or(c.unclearFilter, cmd.line)
	}
}

func (c *config) change(cmd command, m *menu) {
	if !slices.Contains([]string{"add", "set", "unset", "remove", "enable", "disable"}, cmd.verb) {
		c.doubt(cmd, m, m.steps)
		return
	}
	e := c.parseEdit(cmd, m)
	if m.table == rules {
		c.unclearFilter = cmp.Or(c.unclearFilter, e.unclear)
	}
	switch {
	case cmd.verb == "add" && !cmd.unsure:
		c.add(cmd, m, &e)
	case cmd.unsure || !c.changeSelected(cmd, m, &e):
		if cmd.verb == "add" || cmd.verb == "remove" {
			e.decides = m.steps
		}
		if e.decides != 0 || m.open {
			c.doubt(cmd, m, e.decides)
		}
	}
}

func (c *config) parseEdit(cmd command, m *menu) (e edit) {
	if cmd.verb == "enable" || cmd.verb == "disable" {
		c.parseProperty(cmd, m, &e, word{"disabled=" + yesNo(cmd.verb == "disable"), cmd.line})
	}
	for _, arg := range cmd.args {
		name, raw, isProperty := strings.Cut(arg.text, "=")
		isProperty = isProperty && text.IsPlain(name, "-.")
		switch {
		case name == "numbers" && isProperty:
			e.selector = raw
		case name == "value-name" && isProperty:
			c.parseProperty(cmd, m, &e, word{"!" + raw, arg.line})
		case isProperty || strings.HasPrefix(arg.text, "!"):
			c.parseProperty(cmd, m, &e, arg)
		case e.selector == "" && cmd.verb != "add":
			e.selector = arg.text
		case cmd.verb == "unset":
			c.parseProperty(cmd, m, &e, word{"!" + arg.text, arg.line})
		default:
			c.doubtProperty(cmd, m, &e, word{line: arg.line}, m.steps)
		}
	}
	return e
}

func yesNo(is bool) string {
	if is {
		return yes
	}
	return no
}

// parseProperty reads "name=value", or "!name", which unsets the property.
func (c *config) parseProperty(cmd command, m *menu, e *edit, arg word) {
	name, raw, _ := strings.Cut(arg.text, "=")
	name, unsets := strings.CutPrefix(name, "!")
	p, known := m.property(name)
	content, isLiteral := literal(raw)
	steps := cmp.Or(p.steps, m.steps)
	switch {
	case name == "comment" || name == "place-before" && m.table == rules:
		e.values = append(e.values, value{name, content, arg.line})
		return
	case !known && m.isHarmless(name):
		return
	case known && unsets:
		e.unset = append(e.unset, name)
	case known && isLiteral && (p.valid == nil || p.valid(content)):
		e.values = append(e.values, value{name, content, arg.line})
	case known && p.valid == nil && appendedTo(name, e.selector, raw) != "":
		e.appended = append(e.appended, value{name, appendedTo(name, e.selector, raw), arg.line})
	default:
		c.doubtProperty(cmd, m, e, word{name, arg.line}, steps)
	}
	e.decides |= steps
}

// appendedTo returns the names in "([get SELECTOR PROPERTY],a,b)", which adds them to a list, or else "".
func appendedTo(property, selector, raw string) string {
	added, appends := within(raw, "([get "+selector+" "+property+"],", ")")
	if names, isLiteral := literal(added); appends && isLiteral {
		return names
	}
	return ""
}

func (c *config) doubtProperty(cmd command, m *menu, e *edit, name word, steps fabric.Step) {
	if m.open {
		return
	}
	if !text.IsPlain(name.text, "-.") {
		name.text = ""
	}
	c.report(cmd, name.line, name.text)
	e.doubts.Add(steps, name.line)
	if slices.Contains([]string{"name", "interface", "slaves", "bridge", "list"}, name.text) {
		c.doubts.Add(steps, name.line) // It is not even known which ports the item is about.
	}
	e.decides |= steps
	e.unclear = cmp.Or(e.unclear, name.line)
}

func (c *config) add(cmd command, m *menu, e *edit) {
	it := &item{line: cmd.line, added: true}
	e.applyTo(it)
	name := it.text(m.key)
	switch old := c.named(m.table, name); {
	case m.table.isFixed():
		c.doubt(cmd, m, m.steps)
	case old != nil:
		// The switch refuses a second item of one name, but the file does not say which of the two it has.
		differs := func(v value) bool { return v.name != "comment" && !old.is(v.name, v.text) }
		if slices.ContainsFunc(it.values, differs) {
			c.report(cmd, cmd.line, m.key)
			old.doubts.Add(m.steps, cmd.line)
		}
	default:
		c.insert(m.table, name, it)
		c.place(cmd, m, it)
	}
}

// place does what goes with adding an item: a Tx manager gets its queues, and a rule its place in the order.
func (c *config) place(cmd command, m *menu, it *item) {
	if m.table == managers {
		c.addQueues(it)
	}
	if !it.has("place-before") {
		return
	}
	all := c.tables[rules].items
	if i, isNumber := cli.Number(it.text("place-before")); isNumber && i < len(all) && c.spend(len(all)) {
		copy(all[i+1:], all[i:])
		all[i] = it
	} else {
		c.doubt(cmd, m, m.steps)
	}
}

// changeSelected reports whether it is known which items the command selects.
func (c *config) changeSelected(cmd command, m *menu, e *edit) bool {
	selected, sure := c.selectItems(cmd, m, e)
	if !sure || !c.spend(len(selected)*len(cmd.args)) {
		return false
	}
	for _, it := range selected {
		if cmd.verb == "remove" {
			c.remove(m.table, it)
			continue
		}
		for _, v := range e.appended {
			c.spend(len(it.text(v.name)))
		}
		e.applyTo(it)
		it.line = cmp.Or(it.line, cmd.line)
		c.rename(m.table, it.text(m.key), it)
	}
	if m.table == identity && len(selected) > 0 {
		c.sw.Hostname = selected[0].text("name")
	}
	return true
}

func (c *config) selectItems(cmd command, m *menu, e *edit) (selected []*item, sure bool) {
	switch {
	case cmd.verb == "remove" && m.table.isFixed():
		return nil, false
	case m.table == settings || m.table == identity:
		return c.tables[m.table].items, true
	case strings.HasPrefix(e.selector, "["):
		return c.selectFound(cmd, m, e)
	}
	names, isLiteral := literal(e.selector)
	for name := range strings.SplitSeq(names, ",") {
		it, known := c.selectNamed(cmd, m, name)
		if !known || !isLiteral {
			return nil, false
		}
		if it != nil {
			selected = append(selected, it)
		}
	}
	return selected, true
}

// selectNamed returns the item that a name or a number stands for. It is nil, though known, for one of no interest.
func (c *config) selectNamed(cmd command, m *menu, name string) (it *item, known bool) {
	all := c.tables[m.table].items
	index, isIndex := cli.Number(name)
	switch {
	case isIndex && cmd.path == menuChipPort:
		// Each number gets an item, lest one port's line replace another's.
		it = new(item)
		c.numbered = append(c.numbered, it)
		return it, true
	case isIndex:
		// Numbers are those of the last "print", which only in these tables is sure to be the order of creation.
		isInOrder := slices.Contains([]tableID{chips, queues}, m.table)
		if isInOrder && index < len(all) {
			return all[index], true
		}
		return nil, false
	case name == "" || m.key == "":
		return nil, false
	}
	it = c.open(cmd, m, name)
	return it, it != nil || m.table != ports || c.isOtherInterface(name)
}

// open returns the item of that name. One that the file does not create is taken to exist, as in a fragment it may.
func (c *config) open(cmd command, m *menu, name string) *item {
	if m.table == ports {
		isSurelyPort := cmd.path != "interface" && !c.isOtherInterface(name)
		if isSurelyPort { // The file need not show the line that renamed it.
			return c.openPort(name, cmd.line)
		}
		return c.port(name, cmd.line)
	}
	it := c.named(m.table, name)
	if it == nil && cmd.verb != "remove" && !c.isWholeExport() {
		it = &item{line: cmd.line, values: []value{{name: m.key, text: name}}}
		c.insert(m.table, name, it)
	}
	return it
}

// isOtherInterface reports whether a name is surely not that of a physical port.
func (c *config) isOtherInterface(name string) bool {
	return strings.HasPrefix(name, "switch") && strings.HasSuffix(name, "-cpu") || c.named(tunnels, name) != nil
}

func (c *config) selectFound(cmd command, m *menu, e *edit) (selected []*item, sure bool) {
	q, ok := parseFind(e.selector)
	if !ok {
		return nil, false
	}
	names := q.names(m.key)
	for _, name := range names {
		if c.open(cmd, m, name) == nil && m.table == ports && !c.isOtherInterface(name) {
			return nil, false
		}
	}
	selected, sure = c.search(m, q)
	if m.table == ports && names == nil {
		_, isTestable := q.matches(m, new(item))
		if sure && isTestable {
			c.wildcards = append(c.wildcards, wildcard{m, q, *e})
		}
		return selected, sure && isTestable
	}
	// In a fragment, a search that finds nothing here may well find something on the switch.
	mayFindMore := len(selected) == 0 && names == nil && cmd.verb != "remove" && !c.isWhole()
	return selected, sure && !mayFindMore
}
