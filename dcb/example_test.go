package dcb_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/roce-host/roce-host/dcb"
)

// Make priority 3 lossless. The write can reset the link, so it is made only if needed.
func Example() {
	client, err := dcb.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	state, err := client.Get("ens1f0np0")
	if err != nil || state.PFC == nil {
		log.Print("cannot read PFC: ", err)
		return
	}
	if pfc := *state.PFC; pfc.Enabled != dcb.SetOf(3) {
		pfc.Enabled = dcb.SetOf(3)
		if err := client.SetPFC("ens1f0np0", pfc); err != nil {
			log.Print(err)
		}
	}
}

func ExampleWatch() {
	watcher, err := dcb.Watch()
	if err != nil {
		log.Fatal(err)
	}
	defer watcher.Close()

	for {
		switch state, err := watcher.Next(); {
		case errors.Is(err, dcb.ErrOverrun):
			fmt.Println("events were lost: read every port again")
		case err != nil:
			return
		case state.PFC != nil:
			fmt.Println(state.Interface, "has PFC on", state.PFC.Enabled)
		}
	}
}

func ExampleRefusedError() {
	var err error = &dcb.RefusedError{Op: "set ETS", Status: -95}
	fmt.Println(err)
	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	// Output:
	// the driver refused to set ETS: operation not supported
	// true
}

func ExampleSetOf() {
	lossless := dcb.SetOf(4, 3)
	fmt.Println(lossless, lossless.Has(3), lossless.Has(0), lossless.Len(), dcb.SetOf())
	// Output: 3,4 true false 2 none
}

func ExampleMode_String() {
	fmt.Println(dcb.ModeHost|dcb.ModeIEEE, dcb.Mode(0x06), dcb.Mode(0x50), dcb.Mode(0))
	// Output: host,ieee firmware,cee static,0x40 none
}

func ExampleTSA_String() {
	fmt.Println(dcb.TSAStrict, dcb.TSACredit, dcb.TSAETS, dcb.TSA(3), dcb.TSAVendor)
	// Output: strict cbs ets 3 vendor
}

func ExampleRate_String() {
	fmt.Println([]dcb.Rate{10_000_000, 2_500_000, 64, 0})
	// Output: [10Gbit 2500Mbit 64Kbit unlimited]
}

func ExampleApp_String() {
	fmt.Println(dcb.DSCPApp(26, 3))
	fmt.Println(dcb.App{Selector: dcb.SelectUDP, Protocol: dcb.RoCEv2UDPPort, Priority: 3})
	fmt.Println(dcb.App{Selector: dcb.SelectEtherType, Protocol: dcb.RoCEv1EtherType, Priority: 3})
	// Output:
	// dscp 26:3
	// udp 4791:3
	// ethertype 0x8915:3
}
