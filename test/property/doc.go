// Package property holds the seeded tests that run the binary against every
// test NIC, and judge it by the NICs' hardware state. They run in the VM.
package property
