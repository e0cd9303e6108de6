package nxos

import (
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/mqc"
)

// notes is what a fix has to know of the file in order to amend it.
type notes struct {
	effects
	names   [numPolicyKinds]string // These policies serve the port, wherever they are attached.
	classes []mqc.Class            // They are those of the input policy.
	// hasInput is false if the port has no input policy, or one that the file does not define.
	hasInput   bool
	pauses     *pauseSettings // They would hold if the port's PFC mode were on.
	pfcMode    pfcMode
	watchdogOn bool // The switch has the global line that the watchdog needs.

	link          *stanza // It is the port's channel, or else the port.
	subinterfaces []*stanza
	jumboMTU      fabric.Fact[int]
	vlans         *vlanSettings
	activeVLANs   *fabric.VLANSet
	isWhole       bool // The file is no fragment.
}

// NotesOnPort marks notes as fabric.DialectNotes.
func (*notes) NotesOnPort() {}
