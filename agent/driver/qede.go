package driver

// Marvell (QLogic) FastLinQ: qlogic/qede/qede_dcbnl.c and qlogic/qed/qed_dcbx.c.
var _ = register(Rules{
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
})
