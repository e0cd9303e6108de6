package driver

import "github.com/roce-host/roce-host/dcb"

// Intel E810: intel/ice/ice_dcb_nl.c and ice_dcb_lib.c.
func init() {
	register(Rules{
		Name:   "ice",
		VFName: "iavf",
		Module: "irdma",
		Order:  []Object{ObjectDSCP, ObjectETS, ObjectPFC},
		Resets: changeAnyDCB | ChangePause | ChangeMTU,
		DCBX:   DCBX{ToHost: dcb.ModeHost | dcb.ModeIEEE, AgentFlag: "fw-lldp-agent"},
		PFC:    PFC{LocksPause: true},
		DSCP: DSCP{
			// The driver lays runs of 8 DSCPs over each other, one for each class,
			// and with fewer than 8 classes repeats the pattern once.
			Unlisted: func(d dcb.DSCP, classes uint8) dcb.Priority {
				if classes == 0 || classes >= dcb.NumClasses {
					return dcb.Priority(d / 8)
				}
				if n := uint8(d) % (classes * 8); n < classes*(classes-1)+8 {
					return dcb.Priority(min(n/classes, classes-1))
				}
				return 0
			},
			OwnsETS:   true,
			DeletedOK: 2,
			Forgets:   "the priority of DSCPs that had no entry, which fall to DSCP mod 8",
		},
		App:                 App{Unsupported: true},
		KeepsPending:        true,
		RefusesInBond:       true,
		MTUWithoutHeaders:   true,
		PriorityThroughVLAN: true,
		Counters: Counters{
			RX: Direction{
				Bytes:       Source{Port: "rx_bytes.nic"},
				PFCFrames:   Source{Priority: "rx_priority_#_xoff.nic"},
				PauseFrames: Source{Port: "link_xoff_rx.nic"},
			},
			TX: Direction{
				Bytes:       Source{Port: "tx_bytes.nic"},
				PFCFrames:   Source{Priority: "tx_priority_#_xoff.nic"},
				PauseFrames: Source{Port: "link_xoff_tx.nic"},
			},
			Discards:     Source{Port: "rx_dropped.nic"},
			LinkErrors:   Source{Port: "rx_crc_errors.nic"},
			ECNMarks:     Source{Port: "hw_counters/RxECNMrkd"},
			CNPsSent:     Source{Port: "hw_counters/cnpSent"},
			CNPsReceived: Source{Port: "hw_counters/cnpHandled"},
			CNPsIgnored:  Source{Port: "hw_counters/cnpIgnored"},
		},
		Provider:   Provider{Name: "irdma"},
		EnableRoCE: "devlink dev param set pci/PCI name enable_iwarp value false cmode runtime && devlink dev param set pci/PCI name enable_roce value true cmode runtime",
	})
}
