// Package rdma reads Linux RDMA devices, and sets their rdma_cm defaults.
package rdma
