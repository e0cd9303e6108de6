package driver

import "github.com/roce-host/roce-host/dcb"

// HiSilicon Kunpeng: hisilicon/hns3/hns3pf/hclge_dcb.c.
func init() {
	register(Rules{
		Name:   "hns3",
		Module: "hns_roce_hw_v2",
		Order:  []Object{ObjectETS, ObjectPFC, ObjectDSCP},
		Resets: ChangeClasses | ChangeAlgorithm | ChangePFC | ChangePause | ChangeMTU,
		DCBX:   DCBX{HostFix: "remove the port's offloaded mqprio qdisc, which turns DCB off"},
		ETS:    ETS{NoZeroShare: true},
		PFC:    PFC{LocksPause: true, ByClass: true, IgnoresEqualMask: true},
		DSCP: DSCP{
			AddReplaces: true,
			Unlisted:    func(dcb.DSCP, uint8) dcb.Priority { return 0 },
		},
		App:                App{Unsupported: true},
		BusyWhileResetting: true,
		ClassesHideEgress:  true,
		Counters: Counters{
			RX: Direction{
				Bytes:       Source{Port: "mac_rx_total_oct_num"},
				PFCFrames:   Source{Priority: "mac_rx_pfc_pri#_pkt_num"},
				PauseFrames: Source{Port: "mac_rx_mac_pause_num"},
			},
			TX: Direction{
				Bytes:       Source{Port: "mac_tx_total_oct_num"},
				PFCFrames:   Source{Priority: "mac_tx_pfc_pri#_pkt_num"},
				PauseFrames: Source{Port: "mac_tx_mac_pause_num"},
			},
			LinkErrors:   Source{Port: "mac_rx_fcs_err_pkt_num"},
			CNPsSent:     Source{Port: "hw_counters/tx_cnp_pkt"},
			CNPsReceived: Source{Port: "hw_counters/rx_cnp_pkt"},
		},
		Provider: Provider{Name: "hns"},
	})
}
