package driver

import "github.com/roce-host/roce-host/dcb"

// NVIDIA ConnectX-4 and later: mellanox/mlx5/core/en_dcbnl.c and en/port_buffer.c.
func init() {
	register(Rules{
		Name:   "mlx5_core",
		Module: "mlx5_ib",
		Order:  []Object{ObjectDSCP, ObjectETS, ObjectPFC},
		Resets: ChangePFC | ChangeOwner,
		DCBX: DCBX{
			ToHost:      dcb.ModeHost | dcb.ModeCEE | dcb.ModeIEEE,
			ToFirmware:  new(dcb.Mode(0)),
			HostFix:     "mlxconfig -d PCI set LLDP_NB_DCBX_P1=FALSE (P2 for the second port), then reboot",
			FirmwareFix: "mlxconfig -d PCI set LLDP_NB_DCBX_P1=TRUE LLDP_NB_RX_MODE_P1=2 LLDP_NB_TX_MODE_P1=2 (P2 for the second port), then reboot",
		},
		PFC: PFC{LongestCable: 999},
		App: App{Unsupported: true},
		DSCP: DSCP{
			AddReplaces:       true,
			Forgets:           "the firmware's own map of unlisted DSCPs, which fall to priority 0",
			ForgetsWithoutUse: true,
		},
		Buffers: Buffers{
			Cell:    128,
			Forgets: "its own sizing of buffers when PFC changes",
			LeastLossless: func(metres uint16, speedGbit, mtu, maxMTU int) uint32 {
				xoff := (301+216*int(metres)/100)*max(speedGbit, 40) + 272*mtu/100
				return uint32(xoff + max(maxMTU, 9216) + 128)
			},
		},
		RoundRate: func(r dcb.Rate) dcb.Rate {
			const fine, coarse = 100_000, 1_000_000
			if r <= 255*fine {
				return max(r/fine, 1) * fine
			}
			return r / coarse * coarse
		},
		TopRate: 255_000_000,
		CNPFiles: [][2]string{
			{"sys/class/net/NETDEV/ecn/roce_np/cnp_dscp", "sys/class/net/NETDEV/ecn/roce_np/cnp_802p_prio"},
			{"sys/kernel/debug/mlx5/PCI/cc_params/np_cnp_dscp", "sys/kernel/debug/mlx5/PCI/cc_params/np_cnp_prio"},
		},
		Counters: Counters{
			RX: Direction{
				Bytes:       Source{Port: "rx_bytes_phy", Priority: "rx_prio#_bytes"},
				RDMABytes:   Source{Port: "rx_vport_rdma_unicast_bytes"},
				PFCFrames:   Source{Priority: "rx_prio#_pause"},
				PFCMicros:   Source{Priority: "rx_prio#_pause_duration"},
				PauseFrames: Source{Port: "rx_global_pause"},
			},
			TX: Direction{
				Bytes:       Source{Port: "tx_bytes_phy", Priority: "tx_prio#_bytes"},
				RDMABytes:   Source{Port: "tx_vport_rdma_unicast_bytes"},
				PFCFrames:   Source{Priority: "tx_prio#_pause"},
				PFCMicros:   Source{Priority: "tx_prio#_pause_duration"},
				PauseFrames: Source{Port: "tx_global_pause"},
			},
			Discards:      Source{Port: "rx_discards_phy", Priority: "rx_prio#_discards"},
			LinkErrors:    Source{Port: "rx_crc_errors_phy"},
			PauseStorms:   Source{Port: "tx_pause_storm_error_events"},
			ECNMarks:      Source{Port: "hw_counters/np_ecn_marked_roce_packets"},
			CNPsSent:      Source{Port: "hw_counters/np_cnp_sent"},
			CNPsReceived:  Source{Port: "hw_counters/rp_cnp_handled"},
			CNPsIgnored:   Source{Port: "hw_counters/rp_cnp_ignored"},
			Retransmits:   Source{Port: "hw_counters/packet_seq_err+hw_counters/local_ack_timeout_err"},
			OutOfSequence: Source{Port: "hw_counters/out_of_sequence"},
		},
		Provider:   Provider{Name: "mlx5"},
		EnableRoCE: "devlink dev param set pci/PCI name enable_roce value true cmode driverinit && devlink dev reload pci/PCI",
	})
}
