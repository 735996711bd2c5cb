#!/bin/sh
# Writes test/release/testdata/RELEASE with the present code. Add -force to replace it.
# Trails record the host's name, so this runs under another. That needs Linux and root.
set -eu
cd "$(dirname "$0")/.."

exec scripts/with-postgres.sh system scripts/with-mysql.sh mariadb \
	unshare --uts sh -ec 'hostname example; exec "$@"' sh \
	go test -count=1 ./test/release -run '^TestWrite$' -write "$@"
