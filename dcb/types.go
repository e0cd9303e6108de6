package dcb

// Mode is the set of DCBX capability bits. Drivers differ in how they show
// that firmware is in control: some set ModeFirmware, others only clear ModeHost.
type Mode uint8

// The bits of a Mode.
const (
	ModeHost     Mode = 0x01 // the host configures DCB
	ModeFirmware Mode = 0x02 // DCB_CAP_DCBX_LLD_MANAGED: an agent in the NIC negotiates it
	ModeCEE      Mode = 0x04
	ModeIEEE     Mode = 0x08
	ModeStatic   Mode = 0x10 // no negotiation
)

// TSA is the algorithm that schedules a traffic class.
type TSA uint8

// The algorithms of IEEE 802.1Qaz.
const (
	TSAStrict TSA = 0
	TSACredit TSA = 1
	TSAETS    TSA = 2
	TSAVendor TSA = 255
)

// A Schedule assigns priorities to classes, and bandwidth to classes.
type Schedule struct {
	ClassOf   [NumPriorities]Class `json:"class_of"`
	TSA       [NumClasses]TSA      `json:"tsa"`
	Bandwidth [NumClasses]uint8    `json:"bandwidth"` // percent
}

// ETS is struct ieee_ets. A write replaces all of it, so start from a read.
type ETS struct {
	Schedule
	Willing     bool              `json:"willing"`
	Classes     uint8             `json:"classes"` // how many the NIC has; read-only
	CreditBased bool              `json:"credit_based"`
	RxBandwidth [NumClasses]uint8 `json:"rx_bandwidth"`
	Recommended Schedule          `json:"recommended"`
}

// PFC is struct ieee_pfc. A write replaces all of it, so start from a read.
type PFC struct {
	Enabled      PrioritySet
	Classes      uint8 // how many classes can be lossless at once; read-only
	MACsecBypass bool
	Delay        uint16                // bit times by the standard; metres of cable on mlx5
	Sent         [NumPriorities]uint64 // pause frames; read-only
	Received     [NumPriorities]uint64
}

// A Selector says what an App's Protocol is.
type Selector uint8

// The selectors of IEEE 802.1Qaz.
const (
	SelectEtherType Selector = 1
	SelectTCP       Selector = 2
	SelectUDP       Selector = 3
	SelectTCPOrUDP  Selector = 4
	SelectDSCP      Selector = 5
)

// The protocols by which APP entries name RoCE.
const (
	RoCEv1EtherType = 0x8915
	RoCEv2UDPPort   = 4791
)

// An App gives the traffic of one protocol a priority.
type App struct {
	Selector Selector `json:"selector"`
	Protocol uint16   `json:"protocol"`
	Priority Priority `json:"priority"`
}

// DSCPApp is the entry that maps d to p. On a NIC, having any turns DSCP trust on.
func DSCPApp(d DSCP, p Priority) App {
	return App{Selector: SelectDSCP, Protocol: uint16(d), Priority: p}
}

// A Rate is in kbit/s, as linux/dcbnl.h says. iproute2's dcb, at least up to
// 6.15, takes the same number for bytes a second, and so shows 10Gbit as 80Mbit.
type Rate uint64

// MaxRate limits each traffic class; 0 is unlimited.
type MaxRate [NumClasses]Rate

// NumBuffers is the number of receive buffers that dcbnl can describe.
const NumBuffers = 8

// Buffers is struct dcbnl_buffer: the port's receive buffers.
type Buffers struct {
	BufferOf [NumPriorities]uint8 `json:"buffer_of"`
	Size     [NumBuffers]uint32   `json:"size"`  // bytes
	Total    uint32               `json:"total"` // bytes; read-only
}

// Peer is what the link partner advertised, where the driver reports it.
type Peer struct {
	ETS  *ETS
	PFC  *PFC
	Apps []App
}

// State is a port's IEEE DCB state. A nil field was absent from the reply:
// the driver lacks it or failed to read it, which differs from zero.
type State struct {
	Interface string
	Mode      *Mode
	ETS       *ETS
	PFC       *PFC
	MaxRate   *MaxRate
	Buffers   *Buffers
	// Apps is the kernel's own list, newest first. It can hold entries that the NIC refused.
	Apps []App
	Peer Peer
}
