package check

import (
	"cmp"
	"errors"
	"fmt"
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
	manager     string
	path        string               // This file sets the MTU.
	names, macs policy.Globs         // An empty list admits any netdev.
	mtu         int                  // It is 0 if the profile leaves the MTU alone.
	mtuCommand  func(mtu int) string // It returns the shell line that changes the profile's MTU.
}

// firstMatch returns the profile that is in force for link, or the zero profile. It passes over
// those that select by neither name nor MAC, since they cannot be judged here.
func firstMatch(profiles []profile, link *host.Link) profile {
	for _, p := range profiles {
		selects := len(p.names) > 0 || len(p.macs) > 0
		if selects && admits(p.names, link.Name) && admits(p.macs, link.PermanentMAC.String()) {
			return p
		}
	}
	return profile{}
}

func admits(globs policy.Globs, value string) bool { return len(globs) == 0 || globs.Match(value) }

// macGlobs splits lists of MACs, and spells them as Go does.
func macGlobs(lists ...string) policy.Globs {
	return strings.Fields(strings.ToLower(strings.Join(lists, " ")))
}

// mergeNetplan lays the devices of one kind in the file at path over the profiles that earlier files gave.
func mergeNetplan(byKey map[string]profile, kind string, devices map[string]yaml.Node, path string) {
	for id, node := range devices {
		var device netplanDevice
		if node.Decode(&device) != nil {
			continue // A key such as "renderer" is no device.
		}
		merged, seen := byKey[kind+"."+id]
		if !seen {
			merged = profile{manager: "netplan", names: policy.Globs{id}, mtuCommand: func(mtu int) string {
				return "netplan set " + quote(fmt.Sprintf("%s.%s.mtu=%d", kind, strings.ReplaceAll(id, ".", `\.`), mtu))
			}}
		}
		if device.Match != nil {
			merged.names = strings.Fields(cmp.Or(device.SetName, device.Match.Name))
			merged.macs = macGlobs(device.Match.MACAddress)
		}
		if device.MTU != 0 {
			merged.mtu, merged.path = device.MTU, path
		}
		byKey[kind+"."+id] = merged
	}
}

func (m *machine) networkManagerProfiles() (profiles []profile, _ error) {
	for _, path := range m.glob("etc/NetworkManager/system-connections/*") {
		all, err := m.readOptions(path)
		if err != nil {
			return profiles, err
		}
		if all.last("connection", "autoconnect").Value == "false" {
			continue
		}
		mtu, _ := strconv.Atoi(all.last("ethernet", "mtu").Value)
		profiles = append(profiles, profile{
			manager: "NetworkManager",
			path:    path,
			names:   all.words("connection", "interface-name"),
			macs:    macGlobs(all.last("ethernet", "mac-address").Value),
			mtu:     mtu,
			mtuCommand: func(mtu int) string {
				return fmt.Sprintf("nmcli connection modify %s ethernet.mtu %d",
					quote(all.last("connection", "id").Value), mtu)
			},
		})
	}
	return profiles, nil
}

// readProfiles puts netplan's profiles first, since netplan generates the other managers' files.
func (m *machine) readProfiles() ([]profile, error) {
	netplan, netplanErr := m.netplanProfiles()
	networkd, networkdErr := m.networkdProfiles()
	keyfiles, keyfilesErr := m.networkManagerProfiles()
	return slices.Concat(netplan, networkd, keyfiles), errors.Join(netplanErr, networkdErr, keyfilesErr)
}

// A netplanDevice is what one of netplan's files says of an ethernet or a bond.
type netplanDevice struct {
	MTU     int
	SetName string `yaml:"set-name"`
	Match   *struct{ Name, MACAddress string }
}

// netplanProfiles merges the files in name order: the last value of each key holds.
func (m *machine) netplanProfiles() ([]profile, error) {
	byKey := map[string]profile{}
	for _, path := range m.glob("etc/netplan/*.yaml") {
		var file struct {
			Network struct{ Ethernets, Bonds map[string]yaml.Node }
		}
		content, err := m.ReadConfig(path)
		if err != nil || yaml.Unmarshal(content, &file) != nil {
			return nil, fmt.Errorf("%s: %w", path, cmp.Or(err, errMalformed))
		}
		mergeNetplan(byKey, "ethernets", file.Network.Ethernets, path)
		mergeNetplan(byKey, "bonds", file.Network.Bonds, path)
	}
	return inKeyOrder(byKey), nil
}

func (m *machine) networkdProfiles() (profiles []profile, _ error) {
	for _, file := range m.systemdFiles("network/*.network") {
		if !strings.HasPrefix(file, "/etc/") && !strings.HasPrefix(file, "/run/") {
			continue // The files that systemd ships are for containers and VMs.
		}
		all, err := m.readWithDropIns("network/" + filepath.Base(file))
		if err != nil {
			return profiles, err
		}
		size := all.last("Link", "MTUBytes")
		macs := append(all.words("Match", "MACAddress"), all.words("Match", "PermanentMACAddress")...)
		profiles = append(profiles, profile{
			manager: "systemd-networkd",
			path:    size.path,
			names:   all.words("Match", "Name"),
			macs:    macGlobs(macs...),
			mtu:     systemdBytes(size.Value),
			mtuCommand: func(mtu int) string {
				return fmt.Sprintf("sed -i 's/^ *MTUBytes *=.*/MTUBytes=%d/' %s", mtu, quote(size.path))
			},
		})
	}
	return profiles, nil
}

// systemdBytes reads a size such as "9000" or "9K", and returns 0 for anything else.
func systemdBytes(value string) int {
	digits, isKiB := strings.CutSuffix(value, "K")
	n, _ := strconv.Atoi(digits)
	if isKiB {
		return n << 10
	}
	return n
}
