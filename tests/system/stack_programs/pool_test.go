// One test that ends, one that waits for its turn, and one that never ends.
package pool

import (
	"fmt"
	"os"
	"testing"
)

var counter int

func TestPasses(t *testing.T) {}

func TestLater(t *testing.T) { t.Parallel() }

func TestDrainsQueue(t *testing.T) {
	fmt.Println(os.Getpid())
	for os.Getenv("SPIN") != "" {
		counter++
	}
	<-make(chan int)
}
