package setting

import (
	"errors"
	"fmt"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/finding"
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
	Agent bool         `json:"agent"` // the driver's private flag
}

func (c dcbxControl) ceeOnly() bool { return c.Owner == policy.Host && c.Mode&dcb.ModeIEEE == 0 }

func dcbxSetting() definition {
	return &setting[dcbxControl]{
		key:    keyDCBX,
		traits: traits{name: "DCB's owner", policy: "dcbx", scope: onPF, needed: func(g *policy.Group) bool { return g.DCBX == policy.Firmware }},
		read:   readDCBX,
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
}

// readDCB gives one part of the port's DCB state.
func readDCB[T any](port *host.Port, part func(dcb.State) *T) (value T, err error) {
	state, err := port.DCB()
	switch {
	case errors.Is(err, dcb.ErrNoDCB):
		cause := fmt.Sprintf("%s has no DCB", port.Name)
		if port.Rules.NoDCB != "" {
			cause += ": " + port.Rules.NoDCB
		}
		return value, unsupported("%s", cause).fix("run lossy RoCE on it: pfc = [], and no other DCB key")
	case err != nil:
		return value, err
	case part(state) == nil:
		return value, errLeftOut
	}
	return *part(state), nil
}

var errLeftOut = errors.New("the driver leaves it out of its answer")

func readDCBX(port *host.Port) (c dcbxControl, err error) {
	if c.Mode, err = readDCB(port, func(s dcb.State) *dcb.Mode { return s.Mode }); errors.Is(err, errLeftOut) {
		return c, unsupported("%s has no DCBX mode", port.Driver.Name)
	} else if err != nil {
		return c, err
	}
	if c.Agent, err = port.FirmwareAgent(); err != nil {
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
			return have, notYet("%s has not agreed on DCBX with the switch", p.Name).fix("%s", rules.FirmwareFix)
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

func changeDCBX(p *planner, have, want dcbxControl) error {
	rules := p.Rules.DCBX
	vendorFix := strings.ReplaceAll(rules.FirmwareFix, "PCI", text.ShellWord(p.Driver.Bus))
	if want.Owner == policy.Host {
		vendorFix = strings.ReplaceAll(rules.HostFix, "PCI", text.ShellWord(p.Driver.Bus))
	}
	step := Step{Harms: []string{"changes who owns DCB"}, Resets: p.resets(driver.ChangeOwner), NeedsReplan: true}
	if vendorFix != "" {
		step.hint = "if it is fixed in NVRAM: " + vendorFix
	}
	setMode := func(mode dcb.Mode) func() error {
		return func() error { return p.WriteDCB(func(c host.DCB, name string) error { return c.SetMode(name, mode) }) }
	}
	switch {
	case want.Agent && len(keyDSCP.orZero(p)) > 0:
		return refuse("%s cannot hand DCB to its firmware while it trusts DSCP", p.Driver.Name).
			fix(`first apply the policy with dcbx = "host" and trust = "pcp"`)
	case want.Agent != have.Agent:
		step.write = func() error { return p.SetFirmwareAgent(want.Agent) }
		step.Note = fmt.Sprintf("%s %s, which outlasts a reboot", rules.AgentFlag, text.OnOff(want.Agent))
	case want.Owner == policy.Host && rules.ToHost != 0:
		step.write = setMode(want.Mode)
	case want.Owner == policy.Firmware && rules.ToFirmware != nil:
		step.write = setMode(*rules.ToFirmware)
	default:
		way := fmt.Sprintf("set dcbx = %q", have.Owner)
		if vendorFix != "" && (!rules.Negotiated || want.Owner != policy.Host) {
			way = vendorFix + "; or " + way
		}
		return refuse("%s cannot move DCB from the %s to the %s at run time", p.Driver.Name, have.Owner, want.Owner).fix("%s", way)
	}
	keyDCBX.step(p, want, step)
	for _, s := range p.settings {
		if s.about().dcb {
			p.touch(s.id())
		}
	}
	if want.Agent != have.Agent && want.Owner == policy.Host {
		// The driver starts again from its own defaults.
		wipeTables(p)
	}
	p.touch(finding.ID(keyPause))
	return nil
}
