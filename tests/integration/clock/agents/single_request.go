// Makes one request and then sleeps for 100 ms. Go bypasses libc, so the sleep is not intercepted.
package main

import (
	"net"
	"os"
	"strings"
	"time"
)

func main() {
	authority := strings.TrimPrefix(os.Getenv("RETRIAL_URL"), "http://")
	connection, err := net.Dial("tcp", authority)
	if err != nil {
		os.Exit(1)
	}
	connection.SetDeadline(time.Now().Add(time.Minute))
	connection.Write([]byte("GET /items HTTP/1.1\r\nHost: " + authority + "\r\n\r\n"))
	response := make([]byte, 4096)
	connection.Read(response)
	time.Sleep(100 * time.Millisecond)
	if !strings.HasPrefix(string(response), "HTTP/1.1 200") {
		os.Exit(1)
	}
}
