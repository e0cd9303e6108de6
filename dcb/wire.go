package dcb

// The numbers and sizes of linux/dcbnl.h.

type command uint8

const (
	cmdIEEESet    command = 20
	cmdIEEEGet    command = 21
	cmdGetDCBX    command = 22
	cmdSetDCBX    command = 23
	cmdCEEGet     command = 26
	cmdIEEEDelete command = 27
)

// At the top level.
const (
	attrIfname = 1
	attrIEEE   = 13
	attrDCBX   = 14
	attrCEE    = 16
)

// Within attrIEEE.
const (
	attrETS      = 1
	attrPFC      = 2
	attrApps     = 3
	attrPeerETS  = 4
	attrPeerPFC  = 5
	attrPeerApps = 6
	attrMaxRate  = 7
	attrBuffers  = 10
)

// Within attrCEE.
const (
	attrCEEPeerGroups = 1
	attrCEEPeerPFC    = 2
	attrCEEPeerApps   = 3
)

// Within a table of APP entries.
const (
	attrApp        = 1
	attrCEEPeerApp = 2
)

const (
	sizeofHeader    = 4
	sizeofETS       = 59
	sizeofPFC       = 136
	sizeofApp       = 4
	sizeofMaxRate   = 64
	sizeofBuffers   = 44
	sizeofCEEGroups = 20
	sizeofCEEPFC    = 4
)
