package setting

import (
	"errors"
	"fmt"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

const keyDCBX key[dcbxControl] = "dcbx.mode"

// dcbxControl is who sets a port's DCB.
type dcbxControl struct {
	Owner policy.Owner `json:"owner"`
	Mode  dcb.Mode     `json:"mode"`
	Agent bool         `json:"agent"` // the private flag that runs the firmware's LLDP agent
}

// ceeOnly reports whether the host owns DCB, but in a mode that takes no IEEE settings.
func (c dcbxControl) ceeOnly() bool { return c.Owner == policy.Host && c.Mode&dcb.ModeIEEE == 0 }

// dcbxSetting is whether the host or the firmware owns DCB.
var dcbxSetting = &setting[dcbxControl]{
	key: keyDCBX,
	traits: traits{
		name: "DCB's owner", policyKey: "dcbx", scope: onPF,
		needed: func(g *policy.Group) bool { return g.DCBX == policy.Firmware },
	},
	read: readDCBX,
	show: func(c dcbxControl) string {
		if c.ceeOnly() {
			return "host, without IEEE"
		}
		return string(c.Owner)
	},
	same:   func(a, b dcbxControl) bool { return a.Owner == b.Owner && a.ceeOnly() == b.ceeOnly() },
	want:   wantDCBX,
	change: changeDCBX,
	adopt:  func(_ *planner, have dcbxControl, g *policy.Group) { g.DCBX = have.Owner },
}

func readDCBX(port *host.Port) (c dcbxControl, err error) {
	c.Mode, err = readDCB(port, func(s dcb.State) *dcb.Mode { return s.Mode })
	if errors.Is(err, errLeftOut) {
		err = unsupported("%s has no DCBX mode", port.Driver.Name)
	}
	if err == nil {
		c.Agent, err = port.FirmwareAgent()
	}
	if err != nil {
		return c, err
	}
	hostOwns := c.Mode&(dcb.ModeHost|dcb.ModeFirmware) == dcb.ModeHost && !c.Agent
	if port.Rules.DCBX.Negotiated {
		ets, err := readETS(port)
		hostOwns = c.Mode&dcb.ModeIEEE != 0 && err == nil && !ets.Willing
	}
	c.Owner = policy.Firmware
	if hostOwns {
		c.Owner = policy.Host
	}
	return c, nil
}

func wantDCBX(p *planner, have dcbxControl) (dcbxControl, error) {
	rules := p.Rules.DCBX
	if rules.Negotiated && p.group.DCBX == policy.Firmware {
		if have.Mode&(dcb.ModeIEEE|dcb.ModeCEE) == 0 {
			return have, notYet("%s has not agreed on DCBX with the switch", p.Name).
				fix("%s", vendorFix(p, policy.Firmware))
		}
		return have, nil
	}
	if p.group.DCBX == have.Owner && !have.ceeOnly() {
		return have, nil
	}
	if p.group.DCBX == policy.Host {
		return dcbxControl{Owner: policy.Host, Mode: rules.ToHost}, nil
	}
	return dcbxControl{Owner: policy.Firmware, Agent: rules.AgentFlag != ""}, nil
}

// vendorFix words the vendor's way to give DCB to an owner. It is empty if there is none.
func vendorFix(p *planner, owner policy.Owner) string {
	advice := p.Rules.DCBX.FirmwareFix
	if owner == policy.Host {
		advice = p.Rules.DCBX.HostFix
	}
	if advice == nil {
		return ""
	}
	return advice(text.ShellWord(p.Driver.Bus))
}

func changeDCBX(p *planner, have, want dcbxControl) error {
	rules := p.Rules.DCBX
	step := Step{Harms: []string{"changes who owns DCB"}, Resets: p.resets(driver.ChangeOwner), NeedsReplan: true}
	way := fmt.Sprintf("set dcbx = %q", have.Owner)
	if fix := vendorFix(p, want.Owner); fix != "" {
		step.hint = "if it is fixed in NVRAM: " + fix
		way = fix + "; or " + way
	}
	switch {
	case want.Agent && len(keyDSCP.orZero(p)) > 0:
		return refuse("%s cannot hand DCB to its firmware while it trusts DSCP", p.Driver.Name).
			fix(`first apply the policy with dcbx = "host" and trust = "pcp"`)
	case want.Agent != have.Agent:
		step.write = func() error { return p.SetFirmwareAgent(want.Agent) }
		step.Note = fmt.Sprintf("%s %s, which outlasts a reboot", rules.AgentFlag, text.OnOff(want.Agent))
	case want.Owner == policy.Host && rules.ToHost != 0:
		step.write = dcbWrite(p.Port, host.DCB.SetMode, want.Mode)
	case want.Owner == policy.Firmware && rules.ToFirmware != nil:
		step.write = dcbWrite(p.Port, host.DCB.SetMode, *rules.ToFirmware)
	default:
		return refuse("%s cannot move DCB from the %s to the %s at run time", p.Driver.Name, have.Owner, want.Owner).
			fix("%s", way)
	}
	keyDCBX.step(p, want, step)
	for _, s := range p.settings {
		if s.about().dcb {
			p.keepForUndo(s.id())
		}
	}
	if want.Agent != have.Agent && want.Owner == policy.Host {
		// The driver starts again from its own defaults.
		predictWipedTables(p)
	}
	p.keepForUndo(keyPause.id())
	return nil
}
