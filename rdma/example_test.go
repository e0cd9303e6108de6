package rdma_test

import (
	"fmt"
	"log"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/rdma"
)

// List each port with its MTU, its addresses and who uses it.
func Example() {
	client, err := rdma.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	ports, err := client.Ports()
	if err != nil {
		log.Print(err)
	}
	for _, port := range ports {
		fmt.Println(port, port.Protocol, port.Netdev)
		if attributes, err := client.Query(port); err == nil {
			fmt.Println("  MTU", attributes.ActiveMTU, "GIDs", attributes.GIDs)
		}
		users, err := client.Users(port)
		if err != nil {
			fmt.Println("  may be in use:", err)
		}
		for _, user := range users {
			fmt.Printf("  %q (pid %d) has %d queue pairs\n", user.Name, user.PID, user.QueuePairs)
		}
	}
}

func ExampleFS_SetDefaultToS() {
	port := rdma.Port{Device: "mlx5_0", Number: 1}
	if err := (rdma.FS{}).SetDefaultToS(port, rdma.ToSFor(26)); err != nil {
		log.Fatal(err)
	}
}

func ExampleFitMTU() {
	for _, netdevMTU := range []int{1500, 4096, 9000} {
		fmt.Println(netdevMTU, "carries", rdma.FitMTU(netdevMTU, rdma.Overhead))
	}
	// Output:
	// 1500 carries 1024
	// 4096 carries 2048
	// 9000 carries 4096
}

func ExampleToSFor() {
	for _, dscp := range []dcb.DSCP{24, 26, 28, 46} {
		tos := rdma.ToSFor(dscp)
		fmt.Println("DSCP", tos.DSCP(), "ToS", tos, "socket priority", tos.SocketPriority())
	}
	// Output:
	// DSCP 24 ToS 98 socket priority 0
	// DSCP 26 ToS 106 socket priority 2
	// DSCP 28 ToS 114 socket priority 6
	// DSCP 46 ToS 186 socket priority 4
}
