package setting

import (
	"slices"
	"sync"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/host/driver"
)

// registry has every setting, in the order of writing. Each driver puts the
// DSCP, ETS and PFC tables in an order of its own.
var registry = sync.OnceValue(func() []definition {
	return []definition{
		dcbxSetting(),
		ipoibModeSetting(),
		mtuSetting(),
		vlanMTUSetting(),
		rdmaMTUSetting(),
		ipoibPeersSetting(),
		trustSetting(),
		dscpSetting(),
		etsSetting(),
		pauseSetting(),
		pfcSetting(),
		cableSetting(),
		rateLimitSetting(),
		buffersSetting(),
		appSetting(),
		congestionSetting(),
		cnpSetting(),
		egressSetting(),
		versionSetting(),
		tosSetting(),
		trafficClassSetting(),
	}
})

// settingsOf lists those that the port has, in the order in which its driver takes them.
func settingsOf(port *host.Port) []definition {
	scope := scopeOf(port)
	all := slices.DeleteFunc(slices.Clone(registry()), func(s definition) bool { return s.about().scope&scope == 0 })
	isTable := func(s definition) bool { return s.about().object != driver.Object(0) }
	if first := slices.IndexFunc(all, isTable); first >= 0 {
		end := first
		for isTable(all[end]) {
			end++
		}
		slices.SortStableFunc(all[first:end], func(a, b definition) int {
			return slices.Index(port.Rules.Order, a.about().object) - slices.Index(port.Rules.Order, b.about().object)
		})
	}
	return all
}
