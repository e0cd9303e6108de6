// Package dialect opens switch files: it detects each one's dialect, and has
// that dialect's package read it.
package dialect

import (
	"github.com/roce-host/roce-host/agent/fabric"
	"github.com/roce-host/roce-host/agent/fabric/dialect/advert"
	"github.com/roce-host/roce-host/agent/fabric/dialect/sonic"
	"github.com/roce-host/roce-host/agent/fabric/dialect/summary"
)

// All lists the dialects.
func All() []*fabric.Dialect {
	return []*fabric.Dialect{
		// Dell, Broadcom and Huawei

		// NVIDIA, Arista, Cisco and Juniper

		// JSON and captures
		summary.Dialect(),
		sonic.Dialect(),
		advert.Dialect(),
	}
}
