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
type patch map[string]map[string]map[string]string

func (p patch) set(table, key, name, value string) {
	if p[table] == nil {
		p[table] = map[string]map[string]string{}
	}
	if p[table][key] == nil {
		p[table][key] = map[string]string{}
	}
	p[table][key][name] = value
}

// bindMap defines a map of size entries, and binds it to the ports.
func (p patch) bindMap(ports []*fabric.Port, binding, table string, size int, value func(dcb.Priority) int) {
	for key := range size {
		p.set(table, objectName, strconv.Itoa(key), strconv.Itoa(value(dcb.Priority(key))))
	}
	for _, port := range ports {
		p.set(tableBindings, port.Name, binding, objectName)
	}
}

func write(w *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) ([]string, error) {
	if steps.Has(fabric.StepPause) && w.Pause == policy.PauseOn {
		return nil, errors.New(`SONiC has no link-level flow control, which pause = "on" needs`)
	}
	p := patch{}
	p.ingress(w, steps, ports)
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

func (p patch) ingress(w *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) {
	switch {
	case !steps.Has(fabric.StepTrust | fabric.StepClassify):
	case w.Trust == fabric.TrustDSCP && ports[0].DSCPName != "":
		p.amendDSCPs(w, ports[0])
	case w.Trust == fabric.TrustDSCP:
		p.bindMap(ports, bindDSCP, tableDSCP, dcb.NumDSCPs, func(d dcb.Priority) int { return int(w.PriorityOf(dcb.DSCP(d))) })
	default:
		p.bindMap(ports, bindPCP, tablePCP, dcb.NumPriorities, func(pcp dcb.Priority) int { return int(pcp) })
		for _, port := range ports {
			if port.Trust.Value&fabric.TrustDSCP != 0 { // it would outrank the new map
				p.set(tableBindings, port.Name, bindDSCP, "")
			}
		}
	}
	if !steps.Has(fabric.StepPFC) {
		return
	}
	lossyGroup := 0
	if w.PFC.Has(0) && w.PFC.Len() < dcb.NumPriorities {
		lossyGroup = int((^w.PFC).Priorities()[0])
	}
	p.bindMap(ports, bindGroup, tableGroupMap, dcb.NumPriorities, func(class dcb.Priority) int {
		if w.PFC.Has(class) {
			return int(class)
		}
		return lossyGroup
	})
	for _, port := range ports {
		p.set(tableBindings, port.Name, bindPFC, strings.TrimSuffix(w.PFC.String(), "none"))
	}
}

// amendDSCPs changes only the entries that are in the way, since other traffic relies on the rest.
func (p patch) amendDSCPs(w *fabric.Wanted, port *fabric.Port) {
	for _, e := range w.DSCP {
		if class := port.DSCP[e.DSCP]; !class.Known() || class.Value != fabric.Class(e.Priority) {
			p.set(tableDSCP, port.DSCPName, strconv.Itoa(int(e.DSCP)), strconv.Itoa(int(e.Priority)))
		}
		if port.DSCP[0].Value == fabric.Class(e.Priority) && w.PriorityOf(0) != e.Priority {
			p.set(tableDSCP, port.DSCPName, "0", strconv.Itoa(int(w.PriorityOf(0))))
		}
	}
}

func (p patch) egress(w *fabric.Wanted, steps fabric.Step, ports []*fabric.Port) {
	if steps.Has(fabric.StepQueue) {
		p.bindMap(ports, bindQueue, tableQueueMap, dcb.NumPriorities, func(class dcb.Priority) int { return int(w.QueueOf(class)) })
		p.bindMap(ports, bindPauseQueue, tablePauseQueue, dcb.NumPriorities, func(pause dcb.Priority) int { return int(pause) })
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
		p.set("VLAN", "Vlan"+id, "vlanid", id)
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
