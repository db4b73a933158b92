// VMware's ESXi simulator. Usage: esxi_simulator ADDRESS USER PASSWORD [vcenter]
package main

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"log"
	"net/url"
	"os"

	"github.com/vmware/govmomi/simulator"
)

func main() {
	model := simulator.ESX()
	if len(os.Args) > 4 && os.Args[4] == "vcenter" {
		model = simulator.VPX()
	}
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	model.Service.TLS = new(tls.Config)
	model.Service.Listen = &url.URL{Host: os.Args[1], User: url.UserPassword(os.Args[2], os.Args[3])}
	server := model.Service.NewServer()
	fmt.Printf("fingerprint %x\n", sha256.Sum256(server.Certificate().Raw))
	select {}
}
