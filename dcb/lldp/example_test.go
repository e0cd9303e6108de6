package lldp_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/roce-host/roce-host/dcb/lldp"
)

func ExampleDecode() {
	frame, _ := hex.DecodeString("0180c200000e" + "020000000001" + "88cc" +
		"020704020000000001" + "04050573777031" + "06020078" + "0a056c65616631" + "fe060080c20b0808" + "0000")
	n, err := lldp.Decode(frame)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q port %q\n", n.SystemName, n.PortID)
	if pfc := n.DCBX().PFC; pfc != nil {
		fmt.Println("PFC on", pfc.Enabled)
	}
	// Output:
	// "leaf1" port "swp1"
	// PFC on 3
}

func ExampleListen() {
	port, err := net.InterfaceByName("ens1f0np0")
	if err != nil {
		log.Fatal(err)
	}
	listener, err := lldp.Listen(port.Index)
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 35*time.Second)
	defer cancel()
	if heard, err := listener.Next(ctx); err == nil {
		fmt.Printf("cabled to %q port %q\n", heard.SystemName, heard.PortID)
	}
}
