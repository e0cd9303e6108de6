package sonic

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

// objectName names the maps and profiles that we define.
const objectName = "ROCE"

// A patch is a part of config_db.json, which "config load" merges into the rest.
// Its keys are the table, the entry and the field.
type patch map[tableName]map[string]map[string]string

func (p patch) set(table tableName, key, name, value string) {
	if p[table] == nil {
		p[table] = map[string]map[string]string{}
	}
	if p[table][key] == nil {
		p[table][key] = map[string]string{}
	}
	p[table][key][name] = value
}

// bindMap defines a map, whose keys are the indexes of values, and binds it to the ports.
func (p patch) bindMap(ports []*fabric.Port, binding string, table tableName, values []int) {
	for key, value := range values {
		p.set(table, objectName, strconv.Itoa(key), strconv.Itoa(value))
	}
	for _, port := range ports {
		p.set(tableBindings, port.Name, binding, objectName)
	}
}

// tabulate gives the values of a function for the keys below size.
func tabulate[K, V ~uint8](size int, value func(K) V) (values []int) {
	for key := range size {
		values = append(values, int(value(K(key))))
	}
	return values
}

// identityMap maps each priority to its own number.
var identityMap = []int{0, 1, 2, 3, 4, 5, 6, 7}

func write(w *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	if steps.Has(fabric.StepPause) && w.Pause == policy.PauseOn {
		return nil, errors.New(`SONiC has no link-level flow control, which pause = "on" needs`)
	}
	p := patch{}
	if steps.Has(fabric.StepsIngress) {
		p.classify(w, ports)
	}
	if steps.Has(fabric.StepPFC) {
		p.pfc(w, ports)
	}
	p.egress(w, steps, ports)
	for _, port := range ports {
		p.link(w, steps, port)
	}
	if steps.Has(fabric.StepVXLAN) {
		p.set(tableTunnel, w.VTEP, "qos-mode", "uniform")
		p.marking(w, w.VTEP)
	}
	if len(p) == 0 {
		return nil, nil
	}
	source, err := json.MarshalIndent(p, "", "    ")
	return strings.Split(string(source), "\n"), err
}

func (p patch) classify(w *fabric.Wanted, ports []*fabric.Port) {
	switch {
	case w.Trust == fabric.TrustDSCP && ports[0].DSCPName != "":
		p.amendDSCPs(w, ports[0])
	case w.Trust == fabric.TrustDSCP:
		p.bindMap(ports, bindDSCP, tableDSCP, tabulate(dcb.NumDSCPs, w.PriorityOf))
	default:
		p.bindMap(ports, bindPCP, tablePCP, identityMap)
		for _, port := range ports {
			if port.Trust.Value&fabric.TrustDSCP != 0 { // The port's DSCP map would outrank the new one.
				p.set(tableBindings, port.Name, bindDSCP, "")
			}
		}
	}
}

// pfc gives each lossless class the priority group of its own number. The lossy classes share that of the first.
func (p patch) pfc(w *fabric.Wanted, ports []*fabric.Port) {
	groupOf := func(class dcb.Priority) dcb.Priority {
		if w.PFC.Has(class) {
			return class
		}
		return (^w.PFC).Priorities()[0]
	}
	p.bindMap(ports, bindGroup, tableGroupMap, tabulate(dcb.NumPriorities, groupOf))
	for _, port := range ports {
		// SONiC writes an empty set as "", and not as "none".
		p.set(tableBindings, port.Name, bindPFC, strings.TrimSuffix(w.PFC.String(), "none"))
	}
}

// amendDSCPs changes only the entries that are in the way, since other traffic relies on the rest.
func (p patch) amendDSCPs(w *fabric.Wanted, port *fabric.Port) {
	for _, e := range w.DSCP {
		if class := port.DSCP[e.DSCP]; !class.Known() || class.Value != fabric.Class(e.Priority) {
			p.set(tableDSCP, port.DSCPName, strconv.Itoa(int(e.DSCP)), strconv.Itoa(int(e.Priority)))
		}
		// Unmarked traffic must leave a class that the policy gives to another DSCP.
		if port.DSCP[0].Value == fabric.Class(e.Priority) && w.PriorityOf(0) != e.Priority {
			p.set(tableDSCP, port.DSCPName, "0", strconv.Itoa(int(w.PriorityOf(0))))
		}
	}
}

func (p patch) egress(w *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) {
	if steps.Has(fabric.StepQueue) {
		p.bindMap(ports, bindQueue, tableQueueMap, tabulate(dcb.NumPriorities, w.QueueOf))
		p.bindMap(ports, bindPauseQueue, tablePauseQueue, identityMap)
	}
	for _, port := range ports {
		if steps.Has(fabric.StepSchedule) {
			p.scheduling(w, port.Name)
		}
		if steps.Has(fabric.StepECN) {
			p.marking(w, port.Name)
		}
	}
}

func queueKey(port string, q fabric.WantedQueue) string {
	return port + "|" + strconv.Itoa(int(q.Queue))
}

func (p patch) scheduling(w *fabric.Wanted, port string) {
	for _, q := range w.Queues {
		name := objectName + "." + strconv.Itoa(int(q.Queue))
		p.set(tableQueue, queueKey(port, q), "scheduler", name)
		if q.Share.Strict {
			p.set(tableScheduler, name, "type", "STRICT")
		} else {
			p.set(tableScheduler, name, "type", "DWRR")
			p.set(tableScheduler, name, "weight", strconv.Itoa(int(q.Share.Weight)))
		}
	}
}

func (p patch) marking(w *fabric.Wanted, port string) {
	for _, q := range w.Queues {
		if !q.ECN {
			continue
		}
		p.set(tableQueue, queueKey(port, q), "wred_profile", objectName)
		p.set(tableWRED, objectName, "ecn", "ecn_green")
		p.set(tableWRED, objectName, "wred_green_enable", "true")
		p.set(tableWRED, objectName, "green_min_threshold", strconv.FormatInt(int64(w.Thresholds.Min), 10))
		p.set(tableWRED, objectName, "green_max_threshold", strconv.FormatInt(int64(w.Thresholds.Max), 10))
		p.set(tableWRED, objectName, "green_drop_probability", strconv.Itoa(int(w.Thresholds.Probability)))
	}
}

// link sets the MTU and the VLAN on a port, or on its channel if it has one.
func (p patch) link(w *fabric.Wanted, steps fabric.Step, port *fabric.Port) {
	table, holder := tablePort, port.Name
	if port.Channel != "" {
		table, holder = tableChannel, port.Channel
	}
	if steps.Has(fabric.StepMTU) && w.MTU != 0 {
		p.set(table, holder, "mtu", strconv.Itoa(w.MTU))
	}
	if steps.Has(fabric.StepVLAN) && w.VLAN != 0 {
		id := strconv.Itoa(int(w.VLAN))
		p.set(tableVLAN, "Vlan"+id, "vlanid", id)
		p.set(tableVLANMember, "Vlan"+id+"|"+holder, "tagging_mode", "tagged")
	}
}

// join makes the command that merges a patch into the running database.
func join(lines []string) string {
	var source strings.Builder
	for _, line := range lines {
		source.WriteString(strings.Replace(strings.TrimSpace(line), `": `, `":`, 1))
	}
	return "sonic-cfggen --write-to-db -a " + text.ShellWord(source.String())
}
