package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
)

// A profile is a network manager's configuration for some netdevs.
type profile struct {
	manager, path string
	names, macs   policy.Globs
	mtu           int // 0: left alone
	setMTU        func(mtu int) string
}

// matches is false for a profile that selects by anything else, since that cannot be judged here.
func (f profile) matches(link *host.Link) bool {
	return len(f.names)+len(f.macs) > 0 && (len(f.names) == 0 || f.names.Match(link.Name)) &&
		(len(f.macs) == 0 || f.macs.Match(link.PermanentMAC.String()))
}

// readProfiles puts netplan's first, since it generates the others' files.
func (m *machine) readProfiles() (all []profile, errs error) {
	for _, read := range []func() ([]profile, error){m.netplanProfiles, m.networkdProfiles, m.keyfileProfiles} {
		profiles, err := read()
		all, errs = append(all, profiles...), errors.Join(errs, err)
	}
	return all, errs
}

type netplanDevice struct {
	MTU     int
	SetName string `yaml:"set-name"`
	Match   *struct{ Name, MACAddress string }
}

// netplanProfiles merges the files in name order: the last value of each key holds.
func (m *machine) netplanProfiles() (profiles []profile, _ error) {
	byKey := map[string]profile{}
	for _, path := range m.glob("etc/netplan/*.yaml") {
		var file struct {
			Network struct{ Ethernets, Bonds map[string]yaml.Node }
		}
		content, err := m.ReadConfig(path)
		if err == nil && yaml.Unmarshal(content, &file) != nil {
			err = errMalformed
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for kind, devices := range map[string]map[string]yaml.Node{"ethernets": file.Network.Ethernets, "bonds": file.Network.Bonds} {
			for id, node := range devices {
				var device netplanDevice
				if node.Decode(&device) == nil { // "renderer" is no device
					byKey[kind+"."+id] = device.over(byKey[kind+"."+id], kind, id, path)
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		profiles = append(profiles, byKey[key])
	}
	return profiles, nil
}

func (d netplanDevice) over(f profile, kind, id, path string) profile {
	if f.manager == "" {
		f = profile{manager: "netplan", names: policy.Globs{id}, setMTU: func(mtu int) string {
			return "netplan set " + quote(fmt.Sprintf("%s.%s.mtu=%d", kind, strings.ReplaceAll(id, ".", `\.`), mtu))
		}}
	}
	if d.Match != nil {
		f.names, f.macs = strings.Fields(cmp.Or(d.SetName, d.Match.Name)), strings.Fields(strings.ToLower(d.Match.MACAddress))
	}
	if d.MTU != 0 {
		f.mtu, f.path = d.MTU, path
	}
	return f
}

func (m *machine) networkdProfiles() (profiles []profile, _ error) {
	for _, file := range m.systemdFiles("network/*.network") {
		// Those that systemd ships are for containers and VMs.
		if !strings.HasPrefix(file, "/etc/") && !strings.HasPrefix(file, "/run/") {
			continue
		}
		all, err := m.readWithDropIns("network/" + filepath.Base(file))
		if err != nil {
			return profiles, err
		}
		value, path := all.last("Link", "MTUBytes")
		macs := strings.Join(append(all.words("Match", "MACAddress"), all.words("Match", "PermanentMACAddress")...), " ")
		profiles = append(profiles, profile{
			manager: "systemd-networkd", path: path, names: all.words("Match", "Name"), macs: strings.Fields(strings.ToLower(macs)), mtu: systemdBytes(value),
			setMTU: func(mtu int) string {
				return fmt.Sprintf("sed -i 's/^ *MTUBytes *=.*/MTUBytes=%d/' %s", mtu, quote(path))
			},
		})
	}
	return profiles, nil
}

func systemdBytes(value string) int {
	digits, isKiB := strings.CutSuffix(value, "K")
	n, _ := strconv.Atoi(digits)
	if isKiB {
		return n << 10
	}
	return n
}

func (m *machine) keyfileProfiles() (profiles []profile, _ error) {
	for _, path := range m.glob("etc/NetworkManager/system-connections/*") {
		all, err := m.readOptions(path)
		if err != nil {
			return profiles, err
		}
		if auto, _ := all.last("connection", "autoconnect"); auto == "false" {
			continue
		}
		id, _ := all.last("connection", "id")
		value, _ := all.last("ethernet", "mtu")
		mac, _ := all.last("ethernet", "mac-address")
		mtu, _ := strconv.Atoi(value)
		profiles = append(profiles, profile{
			manager: "NetworkManager", path: path, names: all.words("connection", "interface-name"), macs: strings.Fields(strings.ToLower(mac)), mtu: mtu,
			setMTU: func(mtu int) string { return fmt.Sprintf("nmcli connection modify %s ethernet.mtu %d", quote(id), mtu) },
		})
	}
	return profiles, nil
}
