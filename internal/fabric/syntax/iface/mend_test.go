package iface_test

import (
	"testing"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface"
	"github.com/roce-host/roce-host/internal/fabric/syntax/iface/ifacetest"
)

func TestAFixMovesOnlyWhatIsMisplaced(t *testing.T) {
	script := iface.NewScript(ifacetest.WantedBy(t, ""), fabric.StepClassify, "exit", "!")
	port := &fabric.Port{DSCP: new(fabric.DSCPMap)}
	fabric.Fill(port.DSCP[:], fabric.Assume(fabric.Class(0), 0))
	port.DSCP[46], port.DSCP[48] = fabric.State(fabric.Class(5), 1), fabric.State(fabric.Class(6), 2)
	expect(t, "the moves", [8][]dcb.DSCP{3: {26}}, script.Misplaced(port))
	expect(t, "the whole map", [8]string{0: "0-25,27-45,47,49-63", 3: "26", 5: "46", 6: "48"},
		script.MendedDSCPLists(port))

	port.Pauses = &fabric.PauseMap{1: fabric.State(dcb.SetOf(3), 3)}
	expect(t, "the moves where class 1 pauses priority 3", [8][]dcb.DSCP{1: {26}}, script.Misplaced(port))
}

func TestAFixKeepsOtherLosslessPriorities(t *testing.T) {
	port := &fabric.Port{PFC: fabric.State(dcb.SetOf(0, 4), 1)}
	expect(t, "for lossless RoCE", dcb.SetOf(3, 4), iface.MendedPFC(ifacetest.WantedBy(t, ""), port))
	port.PFC.Value = dcb.SetOf(3, 4)
	expect(t, "for lossy RoCE", dcb.SetOf(4), iface.MendedPFC(ifacetest.WantedBy(t, "pfc = []"), port))
}

func TestAFixChangesTheQueueThatRoCEHas(t *testing.T) {
	ofRoCE := fabric.WantedQueue{Queue: 3}
	port := &fabric.Port{QueueOf: &fabric.QueueMap{0: fabric.State[fabric.Queue](0, 1)}}
	port.QueueOf[3] = fabric.State[fabric.Queue](5, 2)
	expect(t, "a queue of its own", 5, iface.MendedQueue(ofRoCE, fabric.StepECN, port))
	expect(t, "a fix that maps the queues", 3, iface.MendedQueue(ofRoCE, fabric.StepQueue, port))
	port.QueueOf[3].Value = 0
	expect(t, "that of ordinary traffic", 3, iface.MendedQueue(ofRoCE, fabric.StepECN, port))
}
