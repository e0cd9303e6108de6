package dcb

import (
	"encoding/binary"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// newRequest asks for no acknowledgement: every command has a reply.
func newRequest(kind int, cmd command, ifname string, attrs ...*nl.RtAttr) *nl.NetlinkRequest {
	req := nl.NewNetlinkRequest(kind, 0)
	req.AddRawData([]byte{unix.AF_UNSPEC, byte(cmd), 0, 0})
	req.AddRawData(nl.NewRtAttr(attrIfname, nl.ZeroTerminated(ifname)).Serialize())
	for _, attr := range attrs {
		req.AddRawData(attr.Serialize())
	}
	return req
}

// ieeeObject wraps one encoded object for cmdIEEESet or cmdIEEEDelete.
func ieeeObject(kind int, value []byte) *nl.RtAttr {
	return nl.NewRtAttr(attrIEEE, nl.NewRtAttr(kind, value).Serialize())
}

func encodeETS(e ETS) []byte {
	b := append(make([]byte, 0, sizeofETS), flag(e.Willing), e.Classes, flag(e.CreditBased))
	b = appendTable(b, e.Bandwidth)
	b = appendTable(b, e.RxBandwidth)
	b = appendTable(b, e.TSA)
	b = appendTable(b, e.ClassOf)
	b = appendTable(b, e.Recommended.Bandwidth)
	b = appendTable(b, e.Recommended.TSA)
	return appendTable(b, e.Recommended.ClassOf)
}

// encodePFC leaves the counters zero.
func encodePFC(p PFC) []byte {
	b := make([]byte, sizeofPFC)
	b[0], b[1], b[2] = p.Classes, byte(p.Enabled), flag(p.MACsecBypass)
	binary.NativeEndian.PutUint16(b[4:], p.Delay)
	return b
}

func encodeMaxRate(rates MaxRate) []byte {
	b := make([]byte, 0, sizeofMaxRate)
	for _, rate := range rates {
		b = binary.NativeEndian.AppendUint64(b, uint64(rate))
	}
	return b
}

func encodeBuffers(buffers Buffers) []byte {
	b := appendTable(make([]byte, 0, sizeofBuffers), buffers.BufferOf)
	for _, size := range buffers.Size {
		b = binary.NativeEndian.AppendUint32(b, size)
	}
	return binary.NativeEndian.AppendUint32(b, buffers.Total)
}

const sizeofAppAttr = unix.NLA_HDRLEN + sizeofApp

func encodeApps(apps []App) []byte {
	b := make([]byte, 0, len(apps)*sizeofAppAttr)
	for _, app := range apps {
		b = binary.NativeEndian.AppendUint16(b, sizeofAppAttr)
		b = binary.NativeEndian.AppendUint16(b, attrApp)
		b = append(b, byte(app.Selector), byte(app.Priority))
		b = binary.NativeEndian.AppendUint16(b, app.Protocol)
	}
	return b
}

func appendTable[T ~uint8](b []byte, table [8]T) []byte {
	for _, v := range table {
		b = append(b, byte(v))
	}
	return b
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
