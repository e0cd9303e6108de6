// Package driver holds what each NIC driver really does, as data read from the
// Linux source. Each driver is one file that registers its own Rules.
package driver

import "github.com/roce-host/roce-host/dcb"

// Rules is how one driver departs from the standard. The zero value of each field is the standard.
type Rules struct {
	Name    string // as ethtool -i gives it; empty for an unknown driver
	VFName  string // where VFs have a driver of their own
	Module  string // provides the RDMA device
	Order   []Object
	Resets  Change // the changes that can take the link down
	DCBX    DCBX
	ETS     ETS
	PFC     PFC
	DSCP    DSCP
	App     App
	Buffers Buffers

	Counters Counters
	Provider Provider
	// EnableRoCE is the command that undoes devlink's enable_roce false, or iWARP mode. PCI stands for the bus address.
	EnableRoCE string

	// RoundRate is the limit that the NIC really sets when asked for one.
	RoundRate func(dcb.Rate) dcb.Rate
	TopRate   dcb.Rate

	// CNPFiles lists the places where the DSCP and the priority of CNPs may be
	// set, the preferred one first. NETDEV and PCI stand for the port's.
	CNPFiles [][2]string

	NoDCB string // how else the NIC is configured, if not through dcbnl
	// KeepsPending says that writes edit a pending copy of the tables, which the
	// next write applies whole: refused values, and those from before a wipe, too.
	KeepsPending bool

	RefusesInBond       bool // DCB writes
	BusyWhileResetting  bool // calls give EBUSY, and reads leave everything out
	BlankUntilWritten   bool // in host mode, reads are a cache that starts as zeros
	MTUWithoutHeaders   bool // the active MTU leaves no room for headers
	PriorityThroughVLAN bool // under DSCP trust, the priority still passes the egress map
	ClassesHideEgress   bool // ETS gives the netdev classes, so rdma_cm ignores egress maps
}

// Provider is the driver's plug-in for libibverbs.
type Provider struct {
	Name string
	// StockABI is set where the vendor's own module speaks an ABI that rdma-core's provider does not.
	StockABI string
}

// An Object is one of the DCB tables whose order of writing matters.
type Object uint8

// The objects.
const (
	ObjectDSCP Object = iota + 1
	ObjectETS
	ObjectPFC
)

// A Change is a set of kinds of write.
type Change uint16

// The kinds.
const (
	ChangeOwner     Change = 1 << iota // the DCBX mode
	ChangeClasses                      // which priority is in which class
	ChangeAlgorithm                    // strict or shared
	ChangeShares
	ChangePFC
	ChangeAppEntry // each one, DSCP or other
	ChangeLimits   // rates, buffers, cable length
	ChangePause
	ChangeMTU

	changeAnyDCB = ChangeOwner | ChangeClasses | ChangeAlgorithm | ChangeShares | ChangePFC | ChangeAppEntry | ChangeLimits
)

// DCBX is how control passes between host and firmware.
type DCBX struct {
	ToHost     dcb.Mode  // what to write; 0 where no write can
	ToFirmware *dcb.Mode // nil where no write can
	AgentFlag  string    // the ethtool private flag that runs the firmware's agent
	// Negotiated says that the mode is the version agreed with the switch, and
	// that a NIC which is willing keeps the switch's values whatever is written.
	Negotiated bool
	// HostFix and FirmwareFix are the vendor's way, for what lives in NVRAM. PCI stands for the bus address.
	HostFix, FirmwareFix string
}

// ETS is what a driver demands of a schedule.
type ETS struct {
	NoZeroShare bool
}

// PFC is how PFC meets global pause and ETS.
type PFC struct {
	LocksPause    bool // pause cannot be written while PFC is on
	ExcludesPause bool // turning either on silently turns the other off
	// ByClass says that the lossless classes are worked out when PFC is written,
	// so it has to be written again when a lossless priority changes class.
	ByClass          bool
	IgnoresEqualMask bool
	// LongestCable is set where the delay field is a cable length, in metres.
	LongestCable uint16
}

// DSCP is how APP entries reach the NIC's DSCP map.
type DSCP struct {
	Unsupported bool
	AddReplaces bool // otherwise an old entry has to be deleted first
	// Unlisted gives the priority of a DSCP that has no entry, where that is known.
	Unlisted func(d dcb.DSCP, classes uint8) dcb.Priority
	// OwnsETS says that the first entry pins each priority to the class of its
	// number and overwrites the shares, and that deleting the last wipes ETS and PFC.
	OwnsETS   bool
	DeletedOK int8 // a status of delete that means success
	// Forgets names what deleting an entry does not put back, under DSCP trust or at any time.
	Forgets           string
	ForgetsWithoutUse bool
}

// App is how a driver takes the APP entries that name RoCE.
type App struct {
	Unsupported bool
	NoDelete    bool // deletes never reach the firmware
	TagsTraffic bool // untagged RoCE gets a priority tag
}

// Buffers is what a driver demands of receive buffers.
type Buffers struct {
	Cell    uint32 // sizes are rounded down to this many bytes
	Forgets string // what a write ends for good
	// LeastLossless is the smallest buffer that can serve a PFC priority.
	// A new map of priorities is held to it with the old sizes too.
	LeastLossless func(metres uint16, speedGbit, mtu, maxMTU int) uint32
}

var known []*Rules

func register(r Rules) { known = append(known, &r) }

// unknown assumes the standard, and the worst about the link.
var unknown = &Rules{
	Order:  []Object{ObjectDSCP, ObjectETS, ObjectPFC},
	Resets: changeAnyDCB | ChangePause | ChangeMTU,
	DCBX:   DCBX{ToHost: dcb.ModeHost | dcb.ModeIEEE, ToFirmware: new(dcb.ModeFirmware | dcb.ModeIEEE)},
}

// For returns the rules of the named netdev driver, known or not.
func For(name string) *Rules {
	for _, r := range known {
		if name != "" && (r.Name == name || r.VFName == name) {
			return r
		}
	}
	return unknown
}

// Known reports whether the driver is one that can provide an RDMA device.
func (r *Rules) Known() bool { return r.Name != "" }
