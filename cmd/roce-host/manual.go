//go:build manual

package main

import (
	"log"
	"os"

	"github.com/roce-host/roce-host/packaging/manual"
)

// Built with this tag, the program only writes its man page and completions into the folder that it is given.
func init() {
	if err := manual.Write(os.Args[1], newApp()); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
