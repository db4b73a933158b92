// VMware's ESXi simulator. Usage: esxi_simulator ADDRESS USER PASSWORD esx|vcenter PEM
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
	if os.Args[4] == "vcenter" {
		model = simulator.VPX()
	}
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	// Its own certificate has an RSA key of 1024 bits, which Brine refuses.
	certificate, err := tls.LoadX509KeyPair(os.Args[5], os.Args[5])
	if err != nil {
		log.Fatal(err)
	}
	model.Service.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	model.Service.Listen = &url.URL{Host: os.Args[1], User: url.UserPassword(os.Args[2], os.Args[3])}
	server := model.Service.NewServer()
	fmt.Printf("fingerprint %x\n", sha256.Sum256(server.Certificate().Raw))
	select {}
}
