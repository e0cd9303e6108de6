// Agent is the lab's hand inside a guest.
//
//	agent serve     run the host's commands
//	agent save      remember the guest as it is
//	agent restore   bring it back to that, or fail so that the lab boots a new one
package main

import (
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	jobs := map[string]func() error{"serve": serve, "save": save, "restore": restore}
	if len(os.Args) != 2 || jobs[os.Args[1]] == nil {
		log.Fatal("usage: agent serve|save|restore")
	}
	// The sweep would otherwise be free to run on a developer's own machine.
	if _, err := os.Stat("/proc/testnic"); err != nil {
		log.Fatalf("not a lab guest: %v", err)
	}
	if err := jobs[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}
