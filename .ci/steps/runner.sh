#!/usr/bin/env bash
# The runner and its helpers fail when they should, shown with made-up steps and tests.
source .ci/lib.sh

mkdir -p "$work"/repo/{.ci/steps,plain,shy}
cp .ci/{run,lib.sh,selected} "$work/repo/.ci"
cd "$work/repo"
unset CI STRUT_SHARED

echo 'module fake' >go.mod
cat >fake_test.go <<'EOF'
package fake
import "testing"
func TestPasses(t *testing.T) {}
func TestFails(t *testing.T) { t.Fail() }
func TestSkips(t *testing.T) { t.Skip() }
func TestPartlySkips(t *testing.T) { t.Run("part", func(t *testing.T) { t.Skip() }) }
func FuzzPasses(f *testing.F) { f.Fuzz(func(*testing.T, int) {}) }
EOF
echo 'package plain' >plain/plain_test.go
echo 'package shy; import "testing"; func FuzzSkips(f *testing.F) { f.Skip() }' >shy/shy_test.go

# expect STATUS PHRASE STEP runs a step of one line, and checks the runner's status and output.
expect() {
	local status=0 output
	printf 'source .ci/lib.sh\n%s\n' "$3" >.ci/steps/fake.sh
	output=$(.ci/run fake 2>&1) || status=$?
	if ((status != $1)) || [[ $output != *"$2"* ]]; then
		printf '%s\n%s ended with %s; want %s and: %s\n' "$output" "$3" "$status" "$1" "$2"
		exit 1
	fi
}
CI=true expect 0 '0 failed, 0 skipped' 'needs go'
expect 1 'FAILED fake' 'false; true'
expect 0 'SKIPPED fake: it needs the program absent-program' 'needs absent-program'
expect 0 'shared/data: see' 'needs shared/data'
STRUT_HUB=0 expect 0 'SKIPPED fake' 'needs hub'
CI=true expect 1 'no step may be skipped' 'needs absent-program'
expect 0 'PASS: TestPasses' '.ci/selected TestPasses go test .'
expect 1 'FAIL: TestFails' '.ci/selected TestFails go test .'
expect 1 'no test that Renamed selects' '.ci/selected Renamed go test .'
expect 1 'no test that Renamed selects' '.ci/selected "TestPasses|Renamed" go test .'
expect 1 'skipped itself' '.ci/selected TestSkips go test .'
expect 1 'skipped itself' '.ci/selected Partly go test .'
expect 0 'PASS: FuzzPasses' 'fuzz .'
expect 1 'has no fuzz target' 'fuzz ./plain'
expect 1 'skipped itself' 'fuzz ./shy'
