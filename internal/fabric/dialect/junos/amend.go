package junos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/tree"
)

// notes has the objects of the file that a port uses, so that a fix can amend them.
type notes struct {
	vlans          *fabric.VLANSet // those that are defined
	profile        *tree.Node      // the congestion notification profile, or nil
	pfcPoints      [dcb.NumPriorities][]pfcPoint
	schedulers     [fabric.NumQueues]*tree.Node
	classes        classes
	classifier     *classifier // by DSCP, or nil
	classifierName string
}

// NotesOnPort marks the type as fabric.DialectNotes.
func (*notes) NotesOnPort() {}

// noteClassifier notes the port's DSCP classifier, unless it is built in.
func (b *cosBuilder) noteClassifier(name string, c *classifier) {
	b.notes.classes = b.classes
	if b.cos.At("classifiers", dscpMarking.keyword, name) != nil {
		b.notes.classifier, b.notes.classifierName = c, name
	}
}

// arePlain reports whether words of the file can stand in a command as they are.
func arePlain(words ...string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return !slices.ContainsFunc(words, func(word string) bool { return word == "" || strings.Trim(word, plain) != "" })
}

// amend mends one step within the objects that the port has, and reports whether it could.
func (w *writer) amend(ports []*fabric.Port) (done bool) {
	if len(ports) != 1 {
		return false
	}
	p := ports[0]
	file, _ := p.Own.(*notes)
	if file == nil || file.profile != nil && !arePlain(file.profile.Name) {
		return false
	}
	switch w.Steps {
	case fabric.StepWatchdog:
		done = w.amendWatchdog(file)
	case fabric.StepBuffer:
		done = w.amendMRU(p, file) || p.Headroom.Known()
	case fabric.StepECN:
		done = w.amendECN(p, file)
	case fabric.StepClassify:
		done = w.amendClassifier(p, file)
	}
	if !done {
		w.Lines = nil
	}
	return done
}

func (w *writer) amendWatchdog(file *notes) bool {
	if file.profile != nil {
		w.setCoS("congestion-notification-profile %s pfc-watchdog", file.profile.Name)
	}
	return file.profile != nil
}

func (w *writer) amendMRU(p *fabric.Port, file *notes) bool {
	priority := w.Group.RoCE.Priority
	if mru := p.MRU[priority]; !mru.Known() || mru.Value >= w.MTU {
		return false
	}
	for _, point := range file.pfcPoints[priority] {
		if !arePlain(point.Name) {
			return false
		}
		if frame := framing.Stated(w.Wanted); point.At("mru").Int() < frame {
			w.setCoS("congestion-notification-profile %s input %s code-point %s pfc mru %d",
				file.profile.Name, point.marking.keyword, point.Name, frame)
		}
	}
	return true
}

// amendECN makes the scheduler of RoCE's queue mark, unless another queue has it too.
func (w *writer) amendECN(p *fabric.Port, file *notes) bool {
	queue := p.QueueOfClass(fabric.Class(w.Group.RoCE.Priority))
	scheduler := file.schedulers[queue.Value]
	others := slices.Delete(slices.Clone(file.schedulers[:]), int(queue.Value), int(queue.Value)+1)
	if !queue.Known() || scheduler == nil || !arePlain(scheduler.Name) || slices.Contains(others, scheduler) {
		return false
	}
	hasThresholds := scheduler.At("drop-profile-map", "loss-priority", "any", "protocol", "any") != nil
	if hasThresholds && scheduler.At("explicit-congestion-notification") == nil {
		w.setCoS("schedulers %s explicit-congestion-notification", scheduler.Name)
		return true
	}
	if scheduler.At("drop-profile-map") != nil {
		w.clearCoS("schedulers %s drop-profile-map", scheduler.Name)
	}
	w.markECN(scheduler.Name)
	return true
}

// amendClassifier moves the DSCPs that are in the wrong class, and leaves the others where they are.
func (w *writer) amendClassifier(p *fabric.Port, file *notes) bool {
	if file.classifier == nil || w.marking != dscpMarking || !arePlain(file.classifierName) {
		return false
	}
	for _, entry := range w.DSCP {
		now := p.ClassOfDSCP(entry.DSCP)
		isRight := now.Known() && now.Value == fabric.Class(entry.Priority)
		if !isRight && (!now.Known() || !w.moveDSCP(p, file, entry)) {
			return false
		}
	}
	return w.Lines != nil
}

// moveDSCP puts a DSCP in the class of its priority, and reports whether the file has such a class.
func (w *writer) moveDSCP(p *fabric.Port, file *notes, entry fabric.Entry) bool {
	to := file.classes.behind(fabric.State(fabric.Class(entry.Priority), 0))
	points, isLossless := file.pfcPoints[entry.Priority], w.PFC.Has(entry.Priority)
	leavesLossless := p.PausedBy(p.ClassOfDSCP(entry.DSCP).Value).Value != 0
	if to == nil || !arePlain(to.name) || isLossless != (points != nil) || leavesLossless {
		return false
	}
	if from := file.classifier[entry.DSCP].Value; from.word != "" {
		if !arePlain(from.class, from.loss, from.word) {
			return false
		}
		w.clearCoS("classifiers dscp %s forwarding-class %s loss-priority %s code-points %s",
			file.classifierName, from.class, from.loss, from.word)
	}
	bits := fmt.Sprintf("%0*b", dscpMarking.bits, entry.DSCP)
	w.setCoS("classifiers dscp %s forwarding-class %s loss-priority low code-points %s",
		file.classifierName, to.name, bits)
	if isLossless && points[0].marking == dscpMarking {
		w.pauseOn(file.profile.Name, dscpMarking, bits)
	}
	return true
}
