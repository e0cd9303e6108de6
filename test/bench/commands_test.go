//go:build vm

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/roce-host/roce-host/test/nic"
)

// writePeers writes the default policy as a script of commands, and as iproute2 batches.
func writePeers(b *testing.B, names []string) {
	var ip, dcb, tos, dirs []string
	entries := ""
	for d := range 64 {
		entries += fmt.Sprintf(" %d:%d", d, map[int]int{26: 3, 48: 6}[d])
	}
	for n, name := range names {
		ip = append(ip, "link set "+name+" mtu 9000")
		dcb = append(dcb,
			"app add dev "+name+" dscp-prio"+entries,
			"ets set dev "+name+" prio-tc all:0 3:1 6:2 tc-tsa all:strict 0:ets 1:ets tc-bw all:0 0:50 1:50",
			"pfc set dev "+name+" prio-pfc all:off 3:on")
		dirs = append(dirs, fmt.Sprint("/sys/kernel/config/rdma_cm/rxe", n))
		tos = append(tos, "echo 106 >"+dirs[n]+"/ports/1/default_roce_tos")
	}
	lines := func(prefix string, all []string) string { return prefix + strings.Join(all, "\n"+prefix) + "\n" }
	folders := strings.Join(dirs, " ") + "\n"
	configfs := "mkdir " + folders + lines("", tos) + "rmdir " + folders
	for path, content := range map[string]string{
		"/tmp/script":    lines("/usr/sbin/ip ", ip) + lines("/usr/sbin/dcb ", dcb) + configfs,
		"/tmp/ip.batch":  lines("", ip),
		"/tmp/dcb.batch": lines("", dcb),
		"/tmp/batches":   "/opt/iproute2/ip -b /tmp/ip.batch\n/opt/iproute2/dcb -b /tmp/dcb.batch\n" + configfs,
	} {
		need(b, os.WriteFile(path, []byte(content), 0o644))
	}
}

// readBack has a run count only if it left nothing for apply to do.
func readBack(b *testing.B, who string) {
	output, err := exec.Command("roce-host", "plan", gpuPolicy, "--json").Output()
	if err != nil || !strings.Contains(string(output), `"steps":[]`) {
		b.Fatalf("%s did not set the policy's values: %v\n%s", who, err, output)
	}
}

// The contenders take turns, so that a busy moment of the machine hits them alike.
func BenchmarkColdApply(b *testing.B) {
	const script = "sh -e /tmp/script"
	contenders := []string{"roce-host apply " + gpuPolicy, script, "sh -e /tmp/batches", "bare"}
	times := make([]samples, len(contenders))
	for range 41 {
		for i, line := range contenders {
			writePeers(b, coldPorts(b, 8))
			err := times[i].try(line)
			// Now and then a call of Debian 12's dcb fails with a protocol error.
			for retries := 2; err != nil && line == script && retries > 0; retries-- {
				b.Log(err)
				coldPorts(b, 8)
				err = times[i].try(line)
			}
			need(b, err)
			readBack(b, line)
		}
	}
	ours := times[0].ms()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "apply-ms")
	b.ReportMetric(times[1].ms(), "script-ms")
	b.ReportMetric(times[2].ms(), "batch-ms")
	b.ReportMetric(times[3].ms(), "bare-ms")
	b.ReportMetric(times[1].ms()/ours, "x-faster-than-script")
	b.ReportMetric(times[2].ms()/ours, "x-faster-than-batch")
	b.ReportMetric(ours/times[3].ms(), "x-bare")
}

func BenchmarkCommandsOnRightPorts(b *testing.B) {
	coldPorts(b, 8)
	new(samples).run(b, "roce-host apply "+gpuPolicy)
	lines := []string{
		"--version", "apply " + gpuPolicy, "plan " + gpuPolicy, "check " + gpuPolicy,
		"show", "init", "env " + gpuPolicy, "validate " + gpuPolicy,
	}
	times := make([]samples, len(lines))
	for range 31 {
		for i, line := range lines {
			times[i].run(b, "roce-host "+line)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[0].ms(), "version-ms")
	for i, line := range lines[1:] {
		b.ReportMetric(times[i+1].ms()/times[0].ms(), strings.Fields(line)[0]+"-x-version")
	}
}

func BenchmarkManyPorts(b *testing.B) {
	for _, size := range []struct{ ports, vfsEach int }{{8, 0}, {80, 0}, {8, 31}} {
		total := size.ports * (1 + size.vfsEach)
		b.Run(fmt.Sprintf("%d ports and %d VFs", size.ports, total-size.ports), func(b *testing.B) {
			for _, pf := range coldPorts(b, size.ports) {
				need(b, nic.AddVFs(pf, size.vfsEach))
			}
			if size.vfsEach > 0 {
				giveVFsRDMA(b)
			}
			var apply, check samples
			for range 5 {
				apply.run(b, "roce-host apply "+gpuPolicy)
				check.run(b, "roce-host check "+gpuPolicy)
				new(samples).run(b, "roce-host rollback")
			}
			b.ReportMetric(0, "ns/op")
			for name, s := range map[string]samples{"apply": apply, "check": check} {
				b.ReportMetric(s.ms(), name+"-ms")
				b.ReportMetric(s.userMS()/float64(total), name+"-user-ms/port")
				b.ReportMetric(s.median(func(one sample) float64 { return one.peakMB }), name+"-MB")
			}
		})
	}
}

// giveVFsRDMA also gives them addresses, and a group in the policy.
func giveVFsRDMA(b *testing.B) {
	vfs, err := nic.List("ens*v*")
	need(b, err)
	var devices, addresses strings.Builder
	for n, vf := range vfs {
		fmt.Fprintf(&devices, "link add vf%d type rxe netdev %s\n", n, vf.Name)
		fmt.Fprintf(&addresses, "address add 10.1.%d.1/24 dev %s\n", n, vf.Name)
	}
	for tool, batch := range map[string]string{"rdma": devices.String(), "ip": addresses.String()} {
		need(b, os.WriteFile("/tmp/batch", []byte(batch), 0o644))
		new(samples).run(b, tool+" -b /tmp/batch")
	}
	policy, err := os.ReadFile(gpuPolicy)
	need(b, err)
	need(b, os.WriteFile(gpuPolicy, append(policy, "[ports.vfs]\nmatch.function = 'vf'\nmtu = 9000\n"...), 0o644))
}
