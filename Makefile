export CGO_ENABLED := 0

# The oldest and newest supported servers, from conda-forge.
PG_VERSIONS ?= 14 18
MYSQL_VERSIONS ?= 8.4 9.6
BENCH_PG_VERSION ?= 18
# For example: make bench BENCH_FLAGS='-experiments pgbench -runs 5'
BENCH_FLAGS ?=

.PHONY: build demo test test-full test-versions test-versions-full test-engines test-kafka test-debezium test-campaign test-samples test-alerts test-install torture torture-short crashes sabotage screenshots dist bench fuzz lint

build:
	go build -o bin/strait ./cmd/strait

demo: build
	@scripts/with-postgres.sh system bin/strait demo

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

dist:
	scripts/dist.sh dist $(PLATFORMS)

WITH_DEBIAN := scripts/with-postgres.sh system scripts/with-mysql.sh mariadb
WITH_KAFKA := $(WITH_DEBIAN) scripts/with-kafka.sh

# Many tests wait for a server part of the time. The lint target has go vet.
TEST := go test -parallel 3 -vet=off -timeout 30m

test:
	$(WITH_KAFKA) scripts/with-chromium.sh $(TEST) ./...

SCREENSHOTS ?= bin/screenshots

screenshots:
	scripts/with-postgres.sh system scripts/with-chromium.sh go test -count=1 ./test/web -run Screenshots -screenshots $(abspath $(SCREENSHOTS))

test-full:
	$(WITH_DEBIAN) $(TEST) -count=1 ./test -all

# What depends most on a server's version. To fit into CI, the oldest and the newest divide it between them.
PG_SHARE_14 = cases source_ddl source_values source_blueprint
PG_SHARE_18 = cases source_ddl source_streaming source_standby
PG_FILES = $(patsubst %,test/%_test.go,$(or $(PG_SHARE_$(version)),$(PG_SHARE_14) $(PG_SHARE_18)))
PG_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9]*\).*/\1/p' $(PG_FILES) | paste -s -d '|' -)

MYSQL := ./internal/engine/mysql
MYSQL_TESTS = $(MYSQL)/... ./test/engines
MYSQL_SHARE_8.4 = ./test/engines -run '^Test(Types|Cascades|MigrationsUnderKills)$$'
MYSQL_SHARE_9.6 = $(MYSQL)/binlog $(MYSQL)/capture $(MYSQL)/apply

test-versions: PG_FLAGS = -short -run '^($(PG_TESTS))$$'
test-versions: MYSQL_TESTS = -short $(or $(MYSQL_SHARE_$(version)),$(MYSQL_SHARE_9.6) ./test/engines)

# Go's cache of results does not know which server a test ran on.
test-versions test-versions-full:
	@set -e; $(foreach version,$(PG_VERSIONS), \
		echo "Testing on PostgreSQL $(version)"; \
		scripts/with-postgres.sh $(version) $(TEST) -count=1 ./test $(PG_FLAGS);)
	@set -e; $(foreach version,$(MYSQL_VERSIONS), \
		echo "Testing on MySQL $(version)"; \
		$(WITH_DEBIAN) scripts/with-mysql.sh $(version) $(TEST) -count=1 $(MYSQL_TESTS);)

test-engines:
	@set -e; for version in mariadb $(MYSQL_VERSIONS); do \
		echo "Testing every pairing of the run on $$version"; \
		$(WITH_DEBIAN) scripts/with-mysql.sh $$version go test -count=1 -timeout 30m ./test/engines -all; \
	done

test-kafka:
	$(WITH_KAFKA) $(TEST) -count=1 ./test/kafka -all

# Compares Strait's events with the real Debezium's. DEBEZIUM_FLAGS=-record instead rewrites the recordings that `make test` uses.
DEBEZIUM_TEST = $(TEST) -count=1 ./test/kafka -debezium $(DEBEZIUM_FLAGS)

test-debezium:
	$(WITH_KAFKA) scripts/with-debezium.sh $(DEBEZIUM_TEST) -run '^TestDebezium'
	$(WITH_KAFKA) scripts/with-debezium.sh scripts/with-mysql.sh 8.4 $(DEBEZIUM_TEST) -run '^TestDebeziumOnMySQL'

# More workloads for the property test of parallel apply: a seed, or a range.
SEEDS ?= 2-30
# How many times the Pump's campaign goes through all its kinds of fault.
FAULT_ROUNDS ?= 40

test-campaign:
	STRAIT_SEEDS=$(SEEDS) scripts/with-postgres.sh system go test -count=1 -timeout 0 -run ParallelApplyKeepsThePromises ./test -all
	scripts/with-postgres.sh system go test -count=1 -timeout 0 -v ./test -run PumpUnderFaults -all -fault-rounds $(FAULT_ROUNDS)
	$(WITH_DEBIAN) go test -count=1 -timeout 0 -run TwoWritersConverge ./test/engines -two-way-rounds 40

# 1,240 faults. Only from version 17 on does PostgreSQL keep a slot through a failover.
TORTURE_FLAGS ?= -episodes 20
WITH_TORTURE := scripts/with-postgres.sh 18 scripts/with-mysql.sh mariadb go test -count=1 -vet=off -timeout 0 -parallel 3 -v ./test/torture

torture:
	$(WITH_TORTURE) -run Campaign $(TORTURE_FLAGS)

# From each engine to the other, without the faults that mostly wait.
torture-short:
	$(WITH_TORTURE) -run Campaign -episodes 2 -seed 2 -faults 12 -giant=false -only 'SIGKILL|woken|shutdown|cut|COMMIT|DDL|disk|failover'

crashes:
	$(TEST) -count=1 -v -run '^TestCrash' $(addprefix ./internal/,trail home discard pump extract) -all

sabotage:
	$(WITH_TORTURE) -run Sabotage -sabotage

# Needs PAGILA_DIR and SAKILA_DIR: folders that hold pagila-schema.sql.gz and pagila-data.sql.gz, and the same for sakila.
test-samples:
	$(WITH_DEBIAN) go test -count=1 -tags samples -run 'Pagila|Sakila' ./test/...

test-alerts:
	scripts/with-promtool.sh promtool check rules packaging/prometheus/alerts.yml
	scripts/with-promtool.sh promtool test rules packaging/prometheus/alerts_test.yml
	@set -e; scrape=$$(mktemp); trap 'rm "$$scrape"' EXIT; \
		go test -count=1 ./internal/metrics -scrape-file "$$scrape"; \
		scripts/with-promtool.sh promtool check metrics <"$$scrape"

# Needs root: it installs the .deb of the last commit, and purges it again.
test-install:
	env -u CGO_ENABLED scripts/with-postgres.sh system scripts/dist-test.sh

bench:
	@command -v sysbench >/dev/null || scripts/apt-install.sh sysbench
	scripts/with-postgres.sh $(BENCH_PG_VERSION) scripts/with-mysql.sh mariadb \
		scripts/with-kafka.sh scripts/with-debezium.sh go run ./bench $(BENCH_FLAGS)

FUZZ_TIME ?= 300000x
FUZZED = $(sort $(dir $(shell grep -rl '^func Fuzz' internal)))

fuzz:
	@set -e; for package in $(FUZZED); do \
		for target in $$(go test -list '^Fuzz' ./$$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 100x ./$$package; \
		done; \
	done

lint:
	scripts/golangci-lint.sh run ./...
	go vet -tags samples ./...
