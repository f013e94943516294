# expect: deadlock
# needs: golang-go
# culprit: store\.test
# test: TestFlush
# A Go test waits for a WaitGroup that is one Done short. The test's own timer keeps the runtime from noticing.
. "$(dirname "$0")/../prelude.sh"
printf 'module store\ngo 1.19\n' > go.mod
cat > store_test.go <<'E'
package store
import ("os"; "sync"; "testing")
func TestOpen(t *testing.T) {}
func TestFlush(t *testing.T) {
    var group sync.WaitGroup
    group.Add(2); go group.Done()
    os.WriteFile(os.Getenv("ZOO_READY"), nil, 0o644); group.Wait()
}
E
GOCACHE=$PWD/cache GOPATH=$PWD/path GOPROXY=off go test -v -vet=off -timeout 5h
