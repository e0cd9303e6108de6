package rdma

import (
	"io/fs"
	"net/netip"
	"testing"
)

func TestOwnersAreLookedUpBelowTheRoot(t *testing.T) {
	c := &Client{
		files: fixture(t, map[string]string{"proc/1/comm": "python3\n"}),
		conn:  fakeKernel{{10, 1, 1}: {nest(19, queuePair(10, QPRC, QPReadyToSend, u32(28, 1)))}},
	}
	got, err := c.QueuePairs(Port{DeviceIndex: 1, Number: 1})
	isError(t, nil, err)
	equal(t, []QueuePair{{10, QPRC, QPReadyToSend, Owner{Name: "python3", PID: 1}}}, got)
}

func TestQueryLooksBelowTheRoot(t *testing.T) {
	c := &Client{
		files: fixture(t, map[string]string{portDir + "gids/0": "fe80:0000:0000:0000:0002:c903:0001:0001\n"}),
		conn:  fakeKernel{{cmd: 15}: {text(70, "uverbs0")}},
	}
	_, err := c.queryVerbs(fixturePort(InfiniBand))
	equal(t, "open "+c.files.Root+"/dev/infiniband/uverbs0: no such file or directory", err.Error())

	got, err := c.Query(fixturePort(InfiniBand))
	isError(t, nil, err)
	equal(t, []GID{{Addr: netip.MustParseAddr("fe80::2:c903:1:1")}}, got.GIDs)
}

func TestDevicesAreSoughtBelowTheRoot(t *testing.T) {
	equal(t, false, fixture(t, nil).hasDevices())
	equal(t, true, fixture(t, map[string]string{portDir + "state": ""}).hasDevices())
}

func TestWriteCreatesNoFile(t *testing.T) {
	f := fixture(t, map[string]string{"a/b": "a longer value\n"})
	isError(t, nil, f.Write("1", "a", "b"))
	holds(t, f, "a/b", "1\n")
	isError(t, fs.ErrNotExist, f.Write("1", "a", "c"))
}
