package uplink

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

// An end is a port in a switch file. Either may be nil where it was not found.
type end struct {
	sw   *fabric.Switch
	port *fabric.Port
}

func (e end) String() string { return e.sw.Name() + " " + e.port.Name }

func heardName(n *lldp.Neighbor) string {
	return cmp.Or(n.SystemName, n.ChassisID.Value) + " " + n.PortID.Value
}

// locate finds the far end of a link, by LLDP and by switch.ports, and reports it if they differ.
func (s *Switches) locate(link Cable) (end, []finding.Finding) {
	cable, placed := s.table.Ports[link.Port]
	var far end
	var f finding.Finding
	switch {
	case placed:
		far, f = s.byCable(cable, link.Heard)
	case len(s.table.Config) == 0:
	case link.Heard != nil:
		far, f = s.byLLDP(link.Heard)
	default:
		f = finding.Finding{
			Status: finding.Unknown, Message: "no LLDP frame has told which switch port " + link.Port + " is cabled to",
			Fix: "turn LLDP on at the switch, or name the port in the policy: [switch] ports." + link.Port + ` = "SWITCH:PORT"`,
		}
	}
	if f.Status == "" {
		return far, nil
	}
	f.ID = fabric.IDPort
	if far.sw == nil && s.unread != nil {
		f.Message += "; " + strings.ReplaceAll(s.unread.Error(), "\n", "; ")
	}
	return far, []finding.Finding{f}
}

// named lists the files of a switch: by host name, or else by file name.
func (s *Switches) named(name string) (matching []*fabric.Switch) {
	byHost := func(sw *fabric.Switch) bool { return sw.HasHostname(name) }
	byFile := func(sw *fabric.Switch) bool { return sw.HasFileName(name) }
	both := func(sw *fabric.Switch) bool { return byHost(sw) && byFile(sw) }
	for _, fits := range []func(*fabric.Switch) bool{both, byHost, byFile} {
		for _, sw := range s.read {
			if fits(sw) {
				matching = append(matching, sw)
			}
		}
		if matching != nil {
			return matching
		}
	}
	if len(s.files) == 1 && len(s.read) == 1 && (name == "" || s.read[0].Hostname == "") {
		return s.read
	}
	return nil
}

func fileNames(switches []*fabric.Switch) string {
	var names []string
	for _, sw := range switches {
		names = append(names, sw.File)
	}
	return strings.Join(names, ", ")
}

func (s *Switches) byLLDP(heard *lldp.Neighbor) (end, finding.Finding) {
	f := finding.Finding{Status: finding.Unknown, Got: heardName(heard), Source: "LLDP"}
	f.Message = "is cabled to " + f.Got
	files := s.named(heard.SystemName)
	if len(files) != 1 {
		if f.Message += ", for which switch.config has no file"; files != nil {
			f.Message = "is cabled to " + f.Got + ", which several files describe: " + fileNames(files)
		}
		f.Fix = "check the cable, or give switch.config one file with that host name"
		return end{}, f
	}
	far := end{files[0], heardPort(files[0], heard)}
	if far.port == nil {
		f.Message += ", which is not in " + far.sw.File
		f.Fix = "fetch the switch's configuration again, or name the port in switch.ports"
		return far, f
	}
	f.Status, f.Want = finding.Pass, f.Got
	return far, f
}

// heardPort tries the description too, since some switches give a MAC address or an index as the id.
func heardPort(sw *fabric.Switch, heard *lldp.Neighbor) *fabric.Port {
	if namesPort(heard) || sw.Dialect.Binary {
		return sw.Find(heard.PortID.Value)
	}
	return sw.Find(heard.PortDescription)
}

// namesPort reports whether the port id is a name. Junos sends the SNMP index by default.
func namesPort(heard *lldp.Neighbor) bool {
	id := heard.PortID
	return id.Kind != lldp.MACAddress && id.Kind != lldp.NetworkAddress && strings.Trim(id.Value, "0123456789") != ""
}

func (s *Switches) byCable(cable policy.Cable, heard *lldp.Neighbor) (end, finding.Finding) {
	f := finding.Finding{Status: finding.Pass, Want: cable.String(), Got: cable.String(), Source: cable.Source}
	var far end
	files := s.named(cable.Switch)
	if len(files) == 1 {
		far = end{files[0], files[0].Find(cable.Port)}
	}
	if heard != nil && s.miscabled(cable, far, heard) {
		f.Status, f.Got = finding.Fail, heardName(heard)
		f.Message = fmt.Sprintf("is cabled to %s, but the policy says %s", f.Got, cable)
		f.Fix = "move the cable, or correct switch.ports"
		far, _ = s.byLLDP(heard)
		return far, f
	}
	switch {
	case far.port != nil:
		f.Message = "is cabled to " + far.String() + ", says the policy"
	case len(s.table.Config) == 0 && heard == nil:
		return far, finding.Finding{}
	case len(s.table.Config) == 0:
		f.Message = "is cabled to " + heardName(heard)
	case far.sw != nil:
		f.Status, f.Got, f.Message = finding.Fail, "", fmt.Sprintf("switch.ports names %s, which is not in %s", cable.Port, far.sw.File)
		f.Fix = "correct switch.ports, or fetch the switch's configuration again"
	case s.unread != nil:
		f.Status, f.Got, f.Message = finding.Unknown, "", "no file that could be read describes "+cable.String()
	default:
		f.Status, f.Got, f.Message = finding.Fail, "", fmt.Sprintf("switch.ports says %s, but switch.config has %d files for that switch", cable, len(files))
		f.Fix = `write it as "SWITCH:PORT", with the host name or the file name of one of: ` + fileNames(s.read[:min(len(s.read), 8)])
	}
	return far, f
}

// miscabled reports whether LLDP certainly names another switch or port than the policy.
func (s *Switches) miscabled(cable policy.Cable, far end, heard *lldp.Neighbor) bool {
	names := []string{cable.Switch}
	if far.sw != nil {
		names = append(names, far.sw.Hostname)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	if heard.SystemName != "" && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return fabric.SameHost(name, heard.SystemName) }) {
		return true
	}
	if far.port != nil && namesPort(heard) {
		if port := heardPort(far.sw, heard); port != nil {
			return port.Name != far.port.Name
		}
	}
	return namesPort(heard) && fabric.OtherPort(cable.Port, heard.PortID.Value)
}
