package driver

// Counters has a driver's own names for what every NIC might count.
type Counters struct {
	RX, TX        Direction
	Discards      Source // frames that arrived and found no room
	LinkErrors    Source // frames that arrived damaged
	PauseStorms   Source // times that the NIC gave up pausing for a stalled host
	ECNMarks      Source
	CNPsSent      Source
	CNPsReceived  Source
	CNPsIgnored   Source
	Retransmits   Source // sequence errors and timeouts, each of which makes the sender go back
	OutOfSequence Source // gaps seen by the receiver
}

// Direction has what is counted both ways.
type Direction struct {
	Bytes       Source // on the wire, RDMA included
	RDMABytes   Source
	PFCFrames   Source
	PFCMicros   Source
	PauseFrames Source // global pause
}

// A Source names ethtool statistics or, where a name holds a slash, files of the RDMA port.
type Source struct {
	Port     string // one name, or several joined by "+"
	Priority string // the same, with # for the priority
}

// SoftRoCE gives the counters of rxe, on any NIC: sw/rxe/rxe_hw_counters.c.
func SoftRoCE(nic Counters) Counters {
	nic.Retransmits = Source{Port: "hw_counters/completer_retry_err"}
	nic.OutOfSequence = Source{Port: "hw_counters/out_of_seq_request"}
	return nic
}
