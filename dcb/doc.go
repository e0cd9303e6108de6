// Package dcb reads and writes a NIC's Data Center Bridging settings through dcbnl.
package dcb
