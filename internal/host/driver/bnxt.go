package driver

// Broadcom NetXtreme-E and Thor: broadcom/bnxt/bnxt_dcb.c.
func init() {
	register(Rules{
		Name:   "bnxt_en",
		Module: "bnxt_re",
		Order:  []Object{ObjectETS, ObjectPFC, ObjectDSCP},
		Resets: ChangeClasses | ChangePFC | ChangePause | ChangeMTU,
		DCBX: DCBX{
			HostFix:     "niccli --dev PCI nvm --setoption dcbx_mode --value 0 --scope 0, the same for lldp_nearest_bridge and lldp_nearest_non_tpmr_bridge, then reboot",
			FirmwareFix: "niccli --dev PCI nvm --setoption dcbx_mode --value 1 --scope 0, the same for lldp_nearest_bridge, then reboot",
		},
		ETS:               ETS{NoZeroShare: true},
		PFC:               PFC{ByClass: true},
		App:               App{TagsTraffic: true},
		BlankUntilWritten: true,
		ClassesHideEgress: true,
		Counters: Counters{
			RX: Direction{
				Bytes:       Source{Port: "rx_bytes", Priority: "rx_bytes_pri#"},
				RDMABytes:   Source{Port: "hw_counters/rx_bytes"},
				PFCFrames:   Source{Priority: "rx_pfc_ena_frames_pri#"},
				PFCMicros:   Source{Priority: "pfc_pri#_rx_duration_us"},
				PauseFrames: Source{Port: "rx_pause_frames"},
			},
			TX: Direction{
				Bytes:       Source{Port: "tx_bytes", Priority: "tx_bytes_pri#"},
				RDMABytes:   Source{Port: "hw_counters/tx_bytes"},
				PFCFrames:   Source{Priority: "tx_pfc_ena_frames_pri#"},
				PFCMicros:   Source{Priority: "pfc_pri#_tx_duration_us"},
				PauseFrames: Source{Port: "tx_pause_frames"},
			},
			Discards:      Source{Port: "rx_stat_discard"},
			LinkErrors:    Source{Port: "rx_fcs_err_frames"},
			ECNMarks:      Source{Port: "hw_counters/rx_ecn_marked_pkts"},
			CNPsSent:      Source{Port: "hw_counters/tx_cnp_pkts"},
			CNPsReceived:  Source{Port: "hw_counters/rx_cnp_pkts"},
			Retransmits:   Source{Port: "hw_counters/seq_err_naks_rcvd+hw_counters/to_retransmits"},
			OutOfSequence: Source{Port: "hw_counters/oos_drop_count"},
		},
		Provider: Provider{Name: "bnxt_re", StockABI: "1"},
	})
}
