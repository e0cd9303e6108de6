package driver

// Marvell (QLogic) FastLinQ: qlogic/qede/qede_dcbnl.c and qlogic/qed/qed_dcbx.c.
func init() {
	register(Rules{
		Name:   "qede",
		Module: "qedr",
		Order:  []Object{ObjectETS, ObjectPFC, ObjectDSCP},
		Resets: ChangePause | ChangeMTU,
		DCBX: DCBX{
			Negotiated:  true,
			FirmwareFix: "turn DCBX on at the switch, and set DCBX Protocol to IEEE or Dynamic in the adapter's UEFI setup",
		},
		DSCP: DSCP{Unsupported: true},
		App:  App{NoDelete: true},
		Counters: Counters{
			RX: Direction{
				PFCFrames:   Source{Port: "rx_pfc_frames"},
				PauseFrames: Source{Port: "rx_pause_frames"},
			},
			TX: Direction{
				PFCFrames:   Source{Port: "tx_pfc_frames"},
				PauseFrames: Source{Port: "tx_pause_frames"},
			},
			Discards:   Source{Port: "brb_discards+no_buff_discards"},
			LinkErrors: Source{Port: "rx_crc_errors"},
		},
		Provider: Provider{Name: "qedr"},
	})
}
