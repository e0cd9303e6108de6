//go:build vm

package rdma

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	vm "github.com/roce-host/roce-host/internal/vmtest"
)

func users(t *testing.T, c *Client, p Port) []User {
	t.Helper()
	list, err := c.Users(p)
	vm.Must(t, err)
	return list
}

func TestUsersDuringATransfer(t *testing.T) {
	if vm.InChild() {
		c, ports := open(t)
		equal(t, []User{{Name: "unknown", PID: HiddenPID, QueuePairs: 2, ProtectionDomains: 4}}, users(t, c, ports[0]))
		return
	}
	addPorts(t, 2)
	c, ports := open(t)
	p := ports[0]
	qps, err := c.QueuePairs(p)
	vm.Must(t, err)
	equal(t, []QueuePair{{Number: 1, Type: QPGSI, State: QPReadyToSend, Owner: Owner{Name: "ib_core"}}}, qps)
	equal(t, nil, users(t, c, p))

	server := vm.Start(t, "rping", "-s", "-a", "10.0.1.1")
	vm.Sh(t, "until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done")
	client := vm.Start(t, "rping", "-c", "-a", "10.0.1.1")
	// Each end has a domain of its own and one of librdmacm's, which the client makes in a second thread.
	want := []User{{"rping", server.Process.Pid, 1, 2}, {"rping", client.Process.Pid, 1, 2}}
	vm.Eventually(t, "both ends", func() bool { return slices.Equal(want, users(t, c, p)) })
	// Stopped, they stay connected and leave the processor to the test.
	vm.Must(t, client.Process.Signal(syscall.SIGSTOP))
	equal(t, nil, users(t, c, ports[1]))

	qps, err = c.QueuePairs(p)
	vm.Must(t, err)
	equal(t, 3, len(qps))
	for _, qp := range slices.DeleteFunc(qps, func(qp QueuePair) bool { return qp.Type == QPGSI }) {
		vm.Shows(t, fmt.Sprint("rdma resource show qp link rxe0/1 lqpn ", qp.Number),
			fmt.Sprintf("type %s state %s", qp.Type, qp.State),
			fmt.Sprintf("pid %d comm %s", qp.Owner.PID, qp.Owner.Name))
	}

	// From a container the port is still busy, though no owner can be named.
	vm.Rerun(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID})

	vm.Must(t, server.Process.Kill())
	vm.Must(t, client.Process.Kill())
	vm.Eventually(t, "an idle port", func() bool { return users(t, c, p) == nil })
}

func TestAProcessThatHasNotConnectedYetIsAUser(t *testing.T) {
	addPorts(t, 1)
	c, ports := open(t)
	server := vm.Start(t, "ibv_rc_pingpong", "-d", "rxe0", "-g", "0")
	vm.Sh(t, "until rdma resource show qp | grep -q INIT; do sleep 0.1; done")
	equal(t, []User{{Name: "ibv_rc_pingpong", PID: server.Process.Pid, ProtectionDomains: 1}}, users(t, c, ports[0]))
}

func TestNVMeOverFabricsIsAUser(t *testing.T) {
	addPorts(t, 1)
	c, ports := open(t)
	vm.Sh(t, `modprobe -a nvmet-rdma nvme-rdma; cd /sys/kernel/config/nvmet
		mkdir subsystems/test ports/1; echo 1 >subsystems/test/attr_allow_any_host
		cd ports/1; echo rdma >addr_trtype; echo ipv4 >addr_adrfam; echo 10.0.1.1 >addr_traddr; echo 4420 >addr_trsvcid
		ln -s /sys/kernel/config/nvmet/subsystems/test subsystems/`)
	defer vm.Sh(t, "cd /sys/kernel/config/nvmet; rm ports/1/subsystems/test; rmdir ports/1 subsystems/test")
	equal(t, nil, users(t, c, ports[0]))

	const options = "transport=rdma,traddr=10.0.1.1,trsvcid=4420,nqn=test,nr_io_queues=1,queue_size=16"
	vm.Sh(t, "echo "+options+" >/dev/nvme-fabrics")
	defer vm.Sh(t, "nvme disconnect -n test")
	equal(t, []User{{Name: "nvme_rdma", QueuePairs: 2}, {Name: "nvmet_rdma", QueuePairs: 2}}, users(t, c, ports[0]))
}
