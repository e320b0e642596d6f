// Sends one GET to a hard-coded host.
package main

import (
	"log"
	"net/http"
	"time"
)

func main() {
	client := http.Client{Timeout: 30 * time.Second}
	response, err := client.Get("https://api.example.test/items")
	if err != nil {
		log.Fatal(err)
	}
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
}
