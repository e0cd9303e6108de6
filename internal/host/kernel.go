package host

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/internal/nlconn"
	"github.com/roce-host/roce-host/rdma"
)

// A Kernel is every way in which a Host reaches the kernel, so that tests can stand in for it.
type Kernel struct {
	Links   Links
	Ethtool Ethtool
	DCB     DCB
	RDMA    RDMA
	Network Network
	Files   rdma.FS

	closers []func() error
}

// Links is rtnetlink.
type Links interface {
	List() ([]*Link, error)
	Get(index int) (*Link, error)
	SetMTU(index, mtu int) error
	SetEgress(index int, entries EgressMap) error
	SetDown(index int) error
	Neighbours(index int) ([]Neighbour, error)
	IPEntries
}

// Ethtool is the ethtool ioctl.
type Ethtool interface {
	DriverInfo(name string) (DriverInfo, error)
	Pause(name string) (Pause, error)
	SetPause(name string, pause Pause) error
	PrivateFlag(name, flag string) (bool, error)
	SetPrivateFlag(name, flag string, on bool) error
	Statistics(name string) (map[string]uint64, error)
	SpeedMbit(name string) (int, error)
}

// DCB is what a Host uses of dcb.Client.
type DCB interface {
	Get(name string) (dcb.State, error)
	SetMode(name string, mode dcb.Mode) error
	SetETS(name string, ets dcb.ETS) error
	SetPFC(name string, pfc dcb.PFC) error
	SetMaxRate(name string, rates dcb.MaxRate) error
	SetBuffers(name string, buffers dcb.Buffers) error
	AddApps(name string, apps ...dcb.App) error
	DeleteApps(name string, apps ...dcb.App) error
}

// RDMA is what a Host uses of rdma.Client.
type RDMA interface {
	Ports() ([]rdma.Port, error)
	Users(rdma.Port) ([]rdma.User, error)
	Query(rdma.Port) (rdma.Attributes, error)
	ExclusiveNetns() (bool, error)
}

// Open connects to the running kernel. It needs no privilege.
func Open() (*Kernel, error) {
	k := &Kernel{}
	if err := k.connect(); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *Kernel) connect() error {
	route, err := nlconn.Dial(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	k.Links, k.closers = rtnetlink{route}, append(k.closers, route.Close)
	// A kernel that lacks strict checking only dumps more, and what it dumps is filtered again.
	_ = route.CheckStrictly()

	ip := &ipNetlink{}
	k.Network, k.closers = ip, append(k.closers, ip.close)

	ioctls, err := openEthtool()
	if err != nil {
		return err
	}
	k.Ethtool, k.closers = ioctls, append(k.closers, ioctls.close)

	dcbClient, err := dcb.Open()
	if err != nil {
		return err
	}
	k.DCB, k.closers = dcbClient, append(k.closers, dcbClient.Close)

	rdmaClient, err := rdma.Open()
	if err != nil {
		return err
	}
	k.RDMA, k.closers = rdmaClient, append(k.closers, rdmaClient.Close)
	return nil
}

// Close releases the sockets.
func (k *Kernel) Close() (err error) {
	for _, closer := range k.closers {
		err = errors.Join(err, closer())
	}
	return err
}
