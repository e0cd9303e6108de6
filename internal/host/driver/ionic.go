package driver

// AMD Pensando: pensando/ionic has no dcbnl_ops.
func init() {
	register(Rules{
		Name:     "ionic",
		Module:   "ionic_rdma",
		Resets:   ChangePause | ChangeMTU,
		NoDCB:    "only AMD's nicctl configures its QoS",
		Provider: Provider{Name: "ionic"},
	})
}
