package driver

// Broadcom NetXtreme-E and Thor: broadcom/bnxt/bnxt_dcb.c.
var _ = register(Rules{
	Name:   "bnxt_en",
	Module: "bnxt_re",
	Order:  []Object{ObjectETS, ObjectPFC, ObjectDSCP},
	Resets: ChangeClasses | ChangePFC | ChangePause | ChangeMTU,
	DCBX: DCBX{
		HostFix:     "niccli --pci PCI nvm --setoption dcbx_mode --value 0 --scope 0, the same for lldp_nearest_bridge and lldp_nearest_non_tpmr_bridge, then reboot",
		FirmwareFix: "niccli --pci PCI nvm --setoption dcbx_mode --value 1 --scope 0, the same for lldp_nearest_bridge, then reboot",
	},
	ETS:               ETS{NoZeroShare: true},
	PFC:               PFC{ByClass: true},
	App:               App{TagsTraffic: true},
	BlankUntilWritten: true,
	ClassesHideEgress: true,
})
