package rdma

import (
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/internal/nlconn"
)

// A QPType is a queue pair's transport: enum ib_qp_type, cut to a byte.
type QPType uint8

// The types. A driver's internal ones, such as mlx5's UMR, are cut to any of these.
const (
	QPSMI          QPType = 0
	QPGSI          QPType = 1
	QPRC           QPType = 2
	QPUC           QPType = 3
	QPUD           QPType = 4
	QPRawPacket    QPType = 8
	QPXRCInitiator QPType = 9
	QPXRCTarget    QPType = 10
	QPDriver       QPType = 255
)

// String uses the words of iproute2's rdma.
func (t QPType) String() string {
	if t == QPDriver {
		return "DRIVER"
	}
	return nameOf(uint8(t),
		"SMI", "GSI", "RC", "UC", "UD", "RAW_IPV6", "RAW_ETHERTYPE", "UNKNOWN", "RAW_PACKET", "XRC_INI", "XRC_TGT")
}

// A QPState is enum ib_qp_state.
type QPState uint8

// The states, in the order of a queue pair's life.
const (
	QPReset QPState = iota
	QPInit
	QPReadyToReceive
	QPReadyToSend
	QPSendDrained
	QPSendError
	QPError
)

// String uses the words of iproute2's rdma.
func (s QPState) String() string {
	return nameOf(uint8(s), "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR")
}

// nameOf returns the name of a value of an enum that counts from 0, or its number if it has no name.
func nameOf(value uint8, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return strconv.Itoa(int(value))
}

// A QueuePair is one end of an RDMA connection, or a datagram endpoint.
type QueuePair struct {
	Number uint32
	Type   QPType
	State  QPState
	Owner  Owner
}

// QueuePairs lists the queue pairs bound to a port, management ones included.
// Linux 6.12 leaves out those of a driver's own types, such as mlx5's DC and UMR.
func (c *Client) QueuePairs(p Port) ([]QueuePair, error) {
	return c.queuePairs(p, c.newOwnerCache())
}

func (c *Client) queuePairs(p Port, owners ownerCache) ([]QueuePair, error) {
	qps, err := c.resources(cmdQueuePairs, attrQueuePairs, p)
	if err != nil {
		return nil, fmt.Errorf("list the queue pairs of %s: %w", p, err)
	}
	for i := range qps {
		qps[i].Owner = owners.resolve(qps[i].Owner)
	}
	c.creditConnections(p, qps)
	return qps, nil
}

// creditConnections finds the modules, such as nvme_rdma, for which rdma_cm
// made queue pairs in its own name.
func (c *Client) creditConnections(p Port, qps []QueuePair) {
	madeByCM := func(qp QueuePair) bool { return qp.Owner == Owner{Name: "rdma_cm"} }
	if !slices.ContainsFunc(qps, madeByCM) {
		return
	}
	// On failure the queue pairs still count, under the vaguer name.
	connections, _ := c.resources(cmdConnections, attrConnections, p)
	owners := make(map[uint32]Owner, len(connections))
	for _, connection := range connections {
		owners[connection.Number] = connection.Owner
	}
	for i, qp := range qps {
		if owner, ok := owners[qp.Number]; ok && owner.PID == 0 && madeByCM(qp) {
			qps[i].Owner = owner
		}
	}
}

// resources dumps one of the kernel's tables. The entries of every table have
// an owner, and a connection has its queue pair's number, so one type holds them all.
func (c *Client) resources(cmd command, table uint16, p Port) (list []QueuePair, err error) {
	err = c.do(newRequest(cmd, unix.NLM_F_DUMP, p.deviceAttr(), p.portAttr()), func(payload []byte) {
		list = appendResources(list, payload, table)
	})
	return list, err
}

// appendResources adds the entries of one reply. table is the type of the attribute that holds them.
func appendResources(list []QueuePair, payload []byte, table uint16) []QueuePair {
	for kind, entries := range nlconn.Attrs(payload) {
		if kind != table {
			continue
		}
		for _, entry := range nlconn.Attrs(entries) {
			list = append(list, decodeResource(entry))
		}
	}
	return list
}

func decodeResource(entry []byte) QueuePair {
	qp := QueuePair{Owner: Owner{PID: HiddenPID}}
	for kind, value := range nlconn.Attrs(entry) {
		switch kind {
		case attrQueuePairNumber:
			qp.Number = nlconn.Uint32(value)
		case attrType:
			qp.Type = QPType(nlconn.Uint8(value))
		case attrState:
			qp.State = QPState(nlconn.Uint8(value))
		case attrPID:
			qp.Owner = Owner{PID: int(nlconn.Uint32(value))}
		case attrKernelName:
			qp.Owner = Owner{Name: nlconn.String(value)}
		}
	}
	return qp
}
