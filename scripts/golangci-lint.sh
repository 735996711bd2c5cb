#!/bin/sh
# Usage: golangci-lint.sh ARGUMENT...
# Runs the pinned golangci-lint. It is conda-forge's build, since compiling it takes minutes.
set -eu

scripts=$(dirname "$0")
version=2.12.2

. "$scripts/install.sh"

need_conda "golangci-lint=$version" "$cache/golangci-lint-$version"
exec "$cache/golangci-lint-$version/bin/golangci-lint" "$@"
