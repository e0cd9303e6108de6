package rdma

import (
	"github.com/vishvananda/netlink/nl"
)

// This file has the numbers of rdma/rdma_netlink.h.

type command int

const (
	cmdDevice           command = 1
	cmdPort             command = 5
	cmdSystem           command = 6
	cmdQueuePairs       command = 10
	cmdConnections      command = 11
	cmdProtectionDomain command = 14
	cmdCharDevice       command = 15
)

const (
	attrDeviceIndex       = 1
	attrDeviceName        = 2
	attrPortIndex         = 3
	attrFirmware          = 5
	attrNodeGUID          = 6
	attrSubnetPrefix      = 8
	attrPortState         = 12
	attrQueuePairs        = 19
	attrQueuePairNumber   = 21
	attrType              = 26
	attrState             = 27
	attrPID               = 28
	attrKernelName        = 29
	attrConnections       = 30
	attrProtectionDomains = 46
	attrNetdevIndex       = 50
	attrNetdevName        = 51
	attrNetnsShared       = 66
	attrProtocol          = 67
	attrCharDeviceType    = 69
	attrCharDeviceName    = 70
	attrDriverID          = 73
)

func newRequest(cmd command, flags int, attrs ...nl.NetlinkRequestData) *nl.NetlinkRequest {
	req := nl.NewNetlinkRequest(nl.RDMA_NL_NLDEV<<nl.RDMA_NL_GET_CLIENT_SHIFT|int(cmd), flags)
	req.Data = attrs
	return req
}

func (p Port) deviceAttr() nl.NetlinkRequestData {
	return &nl.Uint32Attribute{Type: attrDeviceIndex, Value: p.DeviceIndex}
}

func (p Port) portAttr() nl.NetlinkRequestData {
	return &nl.Uint32Attribute{Type: attrPortIndex, Value: p.Number}
}
