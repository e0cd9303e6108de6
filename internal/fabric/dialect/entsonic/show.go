package entsonic

import (
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
)

// This file reads the output of "show qos" and "show buffer".

// A section is the kind of output that is being read.
type section uint8

const (
	noSection section = iota
	mapSection
	schedulerSection
	wredSection
	interfaceSection
	groupSection // It lists the ports' priority groups and their buffer profiles.
)

// shown holds where the reader is in the output of a show command.
type shown struct {
	section section
	port    *iface.Interface[bindings] // It is nil until the output names a port.
	queue   int                        // It is the N of "show qos interface ... queue N", or noQueue.
}

const noQueue = -1

// readShown takes a line of show output, and reports whether it did. Other lines are left to the grammar.
func (r *reader) readShown(l *cli.Line) bool {
	if l.Prompted || cli.Abbreviates(l.Words[0], "show") {
		r.shown = shown{queue: noQueue}
		r.readShowCommand(l)
		return false
	}
	if key, value, ok := strings.Cut(l.Text, ":"); ok && !l.No {
		return r.readField(strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), l)
	}
	if isBufferHeading(l.Words) {
		r.shown.section = noSection
		if strings.EqualFold(l.Words[1], "priority-group") {
			r.shown.section = groupSection
		}
		return true
	}
	switch r.shown.section {
	case mapSection:
		return r.readMapRow(l)
	case groupSection:
		return r.readGroupRow(l)
	case interfaceSection:
		return l.Output && r.showPort(strings.TrimPrefix(l.Text, "Interface "), l)
	}
	return false
}

// isBufferHeading reports whether a line heads a table of "show buffer interface", as "Interface queue Profile" does.
func isBufferHeading(words []string) bool {
	return len(words) == 3 && strings.EqualFold(words[0], "interface") && strings.EqualFold(words[2], "profile")
}

// readShowCommand takes from the command what its output does not name: the port of
// "show qos interface Ethernet 0 [queue 3]", and the policy of "show qos scheduler-policy NAME".
func (r *reader) readShowCommand(l *cli.Line) {
	words := l.Words
	if l.No || len(words) < 4 || !cli.Abbreviates(words[0], "show") || !cli.Abbreviates(words[1], "qos") {
		return
	}
	if cli.Abbreviates(words[2], "scheduler-policy") && words[3] != "|" {
		r.shown.section = schedulerSection
		r.openScheduler(words[3], l)
	}
	if !cli.Abbreviates(words[2], "interface") {
		return
	}
	subject, _, _ := strings.Cut(strings.ToLower(strings.Join(words[3:], " ")), "|")
	port, queue, _ := strings.Cut(subject, " queue")
	r.shown.section = interfaceSection
	r.showPort(port, l)
	if n, ok := cli.Number(strings.TrimSpace(queue)); ok {
		r.shown.queue = n
	}
}

// showPort makes the named port the one that the output is about. It reports whether name is that of an interface.
func (r *reader) showPort(name string, l *cli.Line) bool {
	port, ok := r.Kinds.One(name)
	if ok && r.Interfaces.Len() < fabric.MaxPorts {
		r.shown.port = r.Open(port, l)
	}
	return ok
}

// readField takes "KEY: VALUE", with the key in lower case. Like the functions that it calls, it reports whether
// it knew the line.
func (r *reader) readField(key, value string, l *cli.Line) bool {
	switch section := r.shown.section; {
	case section == interfaceSection && (l.Output || !isTitle(l.Words[0])):
		return r.readInterfaceField(key, value, l)
	case strings.HasSuffix(key, "-map") && len(l.Words) == 2:
		r.shown.section = noSection
		if kind, ok := shownMapKind(key); ok {
			r.shown.section = mapSection
			r.qosMap = iface.Define(&r.Current, &r.maps[kind], value, l)
		}
	case key == "scheduler policy":
		r.shown.section = schedulerSection
		r.openScheduler(value, l)
	case key == "policy" || key == "profile":
		r.shown.section = wredSection
		r.openWRED(value, l)
	case section == schedulerSection && r.scheduler != nil:
		return r.readSchedulerField(key, value, l)
	case section == wredSection && r.wred != nil:
		return r.readWREDField(key, value, l)
	default:
		return false
	}
	return true
}

// isTitle tells, in a paste without prompts, the start of other output from the fields of "show qos interface".
func isTitle(word string) bool {
	return strings.HasSuffix(word, "-MAP:") || word == "Scheduler" || word == "Policy"
}

// shownMapKind returns the kind of map that a title names in any release's spelling, or a key of "show qos interface".
func shownMapKind(title string) (mapKind, bool) {
	title = strings.TrimSuffix(title, "-map")
	title = strings.Replace(title, "traffic-class", "tc", 1)
	title = strings.Replace(title, "priority-group", "pg", 1)
	if strings.HasSuffix(title, "-q") {
		title += "ueue"
	}
	for kind, syntax := range mapSyntaxes() {
		if syntax.name == title {
			return mapKind(kind), true
		}
	}
	return 0, false
}

// readMapRow takes a key and its value, such as "26 3".
func (r *reader) readMapRow(l *cli.Line) bool {
	if len(l.Words) != 2 || r.qosMap == nil {
		return false
	}
	key, isKey := cli.Number(l.Words[0])
	value, isValue := cli.Number(l.Words[1])
	if isKey && isValue && key < len(r.qosMap.entries) && value < numQueues {
		r.qosMap.entries[key] = iface.Stated(uint8(value), l)
	}
	return isKey && isValue
}

func leadingNumber(value string) (int, bool) {
	word, _, _ := strings.Cut(value, " ")
	return cli.Number(word)
}

func (r *reader) readSchedulerField(key, value string, l *cli.Line) bool {
	switch n, ok := leadingNumber(value); {
	case key == "queue" && ok:
		r.openQueue(n, l)
	case key == "port":
		r.openQueue(numQueues, l) // The settings of the whole port are thrown away.
	case key == "type":
		r.queue.strict = iface.Stated(strings.EqualFold(value, "strict"), l)
	case key == "weight" && ok:
		r.queue.weight = iface.Stated(uint16(n), l)
	default:
		return false
	}
	return true
}

func (r *reader) readWREDField(key, value string, l *cli.Line) bool {
	switch n, ok := leadingNumber(value); {
	case key == "ecn":
		r.setECN(value, l)
	case key == "green-min-threshold" && ok:
		r.wred.Thresholds.Value.Min = fabric.Bytes(n) * fabric.KB
	case key == "green-max-threshold" && ok:
		r.wred.Thresholds.Value.Max = fabric.Bytes(n) * fabric.KB
		r.wred.Thresholds = iface.Stated(r.wred.Thresholds.Value, l)
	case key == "green-drop-probability" && ok:
		r.wred.Thresholds.Value.Probability = uint8(min(n, 100))
	default:
		return false
	}
	return true
}

func (r *reader) readInterfaceField(key, value string, l *cli.Line) bool {
	if key == "interface" {
		r.shown.port = nil // The next port may be one that is of no interest.
		return r.showPort(value, l)
	}
	if value == "" && r.showPort(strings.TrimPrefix(key, "interface "), l) {
		return true
	}
	if r.shown.port == nil {
		return false
	}
	b := &r.shown.port.QoS
	if kind, ok := shownMapKind(key); ok {
		b.maps[kind] = iface.Stated(value, l)
		b.listed = true
		return true
	}
	switch key {
	case "scheduler policy":
		b.scheduler = iface.Stated(value, l)
		b.listed = true
	case "pfc-asymmetric", "detection time": // The output is there, though it may list no binding.
		b.listed = true
	case "pfc-priority":
		list, ok := cli.ParseSet(value, numQueues-1)
		b.pfc = iface.Stated(list, l)
		b.listed = true
		if !ok && value != "" {
			r.Doubt(&r.shown.port.Doubts, fabric.StepPFC, l)
		}
	case "wred profile", "wred policy", "wred-policy":
		if q := r.shown.queue; 0 <= q && q < numQueues {
			b.wreds[q] = iface.Stated(value, l)
		}
	default: // The line may name a queue, as "Queue: 3" and "interface queue 3 config:" do.
		_, after, found := strings.Cut(key+" "+value, "queue ")
		n, ok := leadingNumber(after)
		if found && ok {
			r.shown.queue = n
		}
		return found && ok
	}
	return true
}

// readGroupRow takes "Ethernet0 3-4 pg_lossless_25000_40m_profile".
func (r *reader) readGroupRow(l *cli.Line) bool {
	if len(l.Words) != 3 {
		return false
	}
	groups, ok := cli.ParseSet(l.Words[1], numQueues-1)
	r.shown.port = nil
	if !ok || !r.showPort(l.Words[0], l) || r.shown.port == nil {
		return false
	}
	b := &r.shown.port.QoS
	switch profile := strings.ToLower(l.Words[2]); {
	case strings.Contains(profile, "lossless"):
		b.losslessGroups = iface.Stated(b.losslessGroups.Value|groups, l)
	case strings.Contains(profile, "lossy"):
		b.losslessGroups = b.losslessGroups.Or(iface.Stated[cli.Set](0, l))
	default: // Only "show buffer profile" would tell.
		r.shown.port.Doubts.Add(fabric.StepBuffer, iface.LineOf(l))
	}
	return true
}
