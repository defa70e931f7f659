#!/usr/bin/env bash
# Types and style, in Go and Python, and that go.mod is current.
source .ci/lib.sh
needs git tools

for module in $(git ls-files 'go.mod' '*/go.mod' | grep -v testdata | xargs dirname); do
	(cd "$module" && go mod tidy -diff && go vet ./... && golangci-lint run ./...)
done
ruff check .
# A folder at a time, since scripts import their neighbours by name.
for folder in $(git ls-files '*.py' | xargs dirname | sort -u); do
	mypy --python-executable "$STRUT_PYTHON" "$folder"/*.py
done
