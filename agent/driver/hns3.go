package driver

import "github.com/roce-host/roce-host/dcb"

// HiSilicon Kunpeng: hisilicon/hns3/hns3pf/hclge_dcb.c.
var _ = register(Rules{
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
})
