package cumulus

import (
	"cmp"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
	"github.com/roce-host/roce-host/internal/text"
)

// A report is the output of "nv show qos roce", or of "nv show interface PORT qos roce status".
type report struct {
	port    fabric.Port // Its name is AnyPort if the report is about the whole switch.
	hasRows bool

	readRow    func(row []string, line fabric.Line) // reads a row of the table that is open
	priorities fabric.Fact[dcb.PrioritySet]
	oneWay     fabric.Line // the row that says that PFC is not sent or not heeded, or 0
	marking    fabric.Fact[cli.Set]
	onlyDrops  bool // the congestion mode has no ECN
	thresholds fabric.Fact[fabric.Thresholds]
}

// reportedPort gives the port that an "nv" command asks about, and reports whether it prints a report.
func reportedPort(command string) (string, bool) {
	words := strings.Fields(command)
	if len(words) < 3 || !cli.Abbreviates(words[0], "show") {
		return "", false
	}
	if strings.Join(words[1:], " ") == "qos roce" {
		return fabric.AnyPort, true
	}
	name, isPort := portName(words[2])
	return name, isPort && cli.Abbreviates(words[1], "interface") && strings.Join(words[3:], " ") == "qos roce status"
}

// isReportHead reports whether a line has the titles of a report's columns.
func isReportHead(line string) bool {
	return strings.HasPrefix(line, " ") && strings.HasPrefix(strings.TrimLeft(line, " "), "operational")
}

// newReport starts from the preset's maps. They are only likely, since a port's report shows just RoCE and CNPs.
func newReport(name string, line fabric.Line) *report {
	r := &report{port: fabric.Port{
		Name: name, Line: line,
		DSCP: new(fabric.DSCPMap), PCP: new(fabric.PCPMap), QueueOf: new(fabric.QueueMap), Queues: new(fabric.Queues),
	}}
	r.port.DSCP[0], r.port.PCP[0] = fabric.Guess(fabric.Class(0)), fabric.Guess(fabric.Class(0))
	r.port.QueueOf[0] = fabric.Guess(fabric.Queue(0))
	r.readRow = r.readSetting
	return r
}

func (r *report) readLine(source string, line fabric.Line) {
	switch row := strings.Fields(source); {
	case strings.HasPrefix(source, "RoCE PCP/DSCP->SP"):
		r.readRow = r.readMapping
	case strings.HasPrefix(source, "RoCE SP->TC"):
		r.readRow = r.readQueue
	case strings.HasPrefix(source, "RoCE "), strings.HasPrefix(source, "Exception List"):
		r.readRow = func([]string, fabric.Line) {}
	case len(row) >= 2:
		r.readRow(row, line)
	}
}

// readSetting reads a row of the first table: a name, the operational value, and perhaps more.
func (r *report) readSetting(row []string, line fabric.Line) {
	switch value := strings.ToLower(row[1]); row[0] {
	case "pfc-priority":
		if set := numberSet(value, maxPriority); set != 0 || value == "-" || value == "none" {
			r.priorities = fabric.State(dcb.PrioritySet(set), line)
		}
	case "mode":
		if strings.HasPrefix(value, "lossy") {
			r.priorities = r.priorities.Or(fabric.Assume(dcb.PrioritySet(0), line))
		}
		return // Other commands print a mode too.
	case "rx-enabled", "tx-enabled":
		if isOff(value) || value == "no" {
			r.oneWay = line
		}
	case "trust-mode":
		if trust, ok := reportedTrust[value]; ok {
			r.port.Trust = fabric.State(trust, line)
		}
	case "congestion-mode":
		r.onlyDrops = !strings.Contains(value, "ecn")
	case "enabled-tc":
		r.marking = fabric.State(numberSet(value, maxClass), line)
	case "min-threshold":
		r.thresholds.Value.Min = reportedBytes(row[1:])
	case "max-threshold":
		r.thresholds.Value.Max, r.thresholds.Line = reportedBytes(row[1:]), line
	default:
		return
	}
	r.hasRows = true
}

var reportedTrust = map[string]fabric.Trust{
	"port": fabric.TrustNone, "pcp": fabric.TrustPCP, "dscp": fabric.TrustDSCP, "pcp,dscp": fabric.TrustBoth,
}

var reportedUnits = map[string]float64{"B": 1, "Bytes": 1, "KB": 1 << 10, "MB": 1 << 20}

// reportedBytes reads an amount and its unit, such as "146.48 KB". It gives 0 for anything else.
func reportedBytes(words []string) fabric.Bytes {
	amount, _, ok := text.CutAmount(words[0])
	if !ok || len(words) < 2 || amount > maxThreshold {
		return 0
	}
	return fabric.Bytes(amount * reportedUnits[words[1]])
}

// readMapping reads a row that ends in PCPs, DSCPs and their switch priority.
func (r *report) readMapping(row []string, line fabric.Line) {
	if len(row) < 3 {
		return
	}
	row = row[len(row)-3:]
	for priority := range numberSet(row[2], maxPriority).All() {
		class := fabric.State(fabric.Class(priority), line)
		for pcp := range numberSet(row[0], maxPriority).All() {
			r.port.PCP[pcp] = class
		}
		for dscp := range numberSet(row[1], dcb.NumDSCPs-1).All() {
			r.port.DSCP[dscp] = class
		}
	}
}

// readQueue reads a row that ends in a switch priority, its traffic class, and "DWRR-50%" or "strict priority".
func (r *report) readQueue(row []string, line fabric.Line) {
	if row[len(row)-1] == "priority" {
		row = row[:len(row)-1]
	}
	if len(row) < 3 {
		return
	}
	row = row[len(row)-3:]
	var share fabric.Fact[fabric.Share]
	scheduling := strings.ToLower(row[2])
	if weight, ok := cli.Number(strings.TrimSuffix(strings.TrimPrefix(scheduling, "dwrr-"), "%")); ok && weight <= 100 {
		share = fabric.State(fabric.Share{Weight: uint16(weight)}, line)
	} else if tree.OneOf(scheduling, "strict", "strict-priority") {
		share = fabric.State(fabric.Share{Strict: true}, line)
	}
	for queue := range numberSet(row[1], maxClass).All() {
		r.port.Queues[queue].Share = share
		for priority := range numberSet(row[0], maxPriority).All() {
			r.port.QueueOf[priority] = fabric.State(fabric.Queue(queue), line)
		}
	}
}

// apply gives a port the QoS that was reported. A report says nothing of the watchdog, so that is undetermined.
func (r *report) apply(p *fabric.Port) {
	p.Trust, p.DSCP, p.PCP, p.QueueOf = r.port.Trust, r.port.DSCP, r.port.PCP, r.port.QueueOf
	p.Line, p.PFC, p.Own = cmp.Or(p.Line, r.port.Line), r.priorities, nil
	if r.oneWay != 0 {
		p.PFC = fabric.State(dcb.PrioritySet(0), r.oneWay)
	}
	p.Pause = fabric.Fact[bool]{}
	if p.PFC.Value != 0 { // No port can have both.
		p.Pause = fabric.Assume(false, p.PFC.Line)
	}
	p.Watchdog = fabric.Fact[dcb.PrioritySet]{Line: r.port.Line}
	p.Queues = fabric.Copy(r.port.Queues)
	for q := range dcb.NumClasses {
		marks := r.marking.Value&(1<<q) != 0 && !r.onlyDrops
		p.Queues[q].ECN = fabric.Derive(marks, r.marking)
		if marks && r.thresholds.Value.Min > 0 && r.thresholds.Value.Max > 0 {
			p.Queues[q].Thresholds = fabric.State(r.thresholds.Value, r.thresholds.Line)
		}
	}
}

// applyReports gives each port the QoS of its own report, or else that of the report on the whole switch.
// A port that only a report names has no other facts.
func applyReports(sw *fabric.Switch, reports *fabric.Table[report]) {
	global := reports.Get(fabric.AnyPort)
	configured := map[string]bool{fabric.AnyPort: true}
	for _, p := range sw.Ports {
		configured[p.Name] = true
		if r := cmp.Or(reports.Get(p.Name), global); r != nil {
			r.apply(p)
		}
	}
	for name, r := range reports.All() {
		p := &fabric.Port{Name: name}
		r.apply(p)
		if r == global {
			sw.Unnamed = fabric.Like(p)
		} else if !configured[name] {
			sw.Ports = append(sw.Ports, p)
		}
	}
}
