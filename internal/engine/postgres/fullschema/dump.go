package fullschema

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"strait/internal/engine/postgres/pgdb"
)

const (
	largestDump = 256 << 20
	install     = "Install PostgreSQL's client programs of version %d or later, and put their folder in PATH or in STRAIT_PG_BIN"
)

var programVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findProgram returns a pg_dump that can read a server of the given version.
func findProgram(ctx context.Context, end string, major int) (string, error) {
	program, err := exec.LookPath(filepath.Join(os.Getenv("STRAIT_PG_BIN"), "pg_dump"))
	if err != nil {
		return "", fmt.Errorf("--full-schema needs pg_dump, which was not found in %s. "+install, cmp.Or(os.Getenv("STRAIT_PG_BIN"), "PATH"), major)
	}
	answer, err := exec.CommandContext(ctx, program, "--version").Output()
	version := programVersion.FindSubmatch(answer)
	if version == nil {
		return "", fmt.Errorf("%s does not say its version: %w. "+install, program, cmp.Or(err, fmt.Errorf("it prints %.80q", answer)), major)
	}
	if have, _ := strconv.Atoi(string(version[1])); have < major {
		return "", fmt.Errorf("%s has version %d, and cannot read the %s, which has %d. "+install, program, have, end, major, major)
	}
	return program, nil
}

// dump reads a database's schema, less Strait's own objects. Publications would make the
// target refuse some of Replicat's changes, and subscriptions would repeat others.
func dump(ctx context.Context, end string, server *pgdb.Server) ([]entry, error) {
	conn, err := server.Connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer pgdb.Close(conn)
	facts, err := pgdb.Row[struct {
		Major     int
		OwnTables []string
	}](ctx, conn, `SELECT current_setting('server_version_num')::int / 10000,
		ARRAY(SELECT objoid::regclass::text FROM pg_description WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND starts_with(description, $1))`, pgdb.OwnComment)
	if err != nil {
		return nil, err
	}
	program, err := findProgram(ctx, end, facts.Major)
	if err != nil {
		return nil, err
	}
	connection, password := server.ForLibpq()
	cmd := exec.CommandContext(ctx, program, "--schema-only", "--quote-all-identifiers", "--encoding=UTF8", "--no-password", "--lock-wait-timeout=30000",
		"--no-publications", "--no-subscriptions", "--no-tablespaces", "--exclude-schema="+pgdb.OwnSchema, "--dbname="+connection)
	for _, table := range facts.OwnTables {
		cmd.Args = append(cmd.Args, "--exclude-table="+table)
	}
	cmd.Env = append(os.Environ(), password)
	script, err := output(cmd)
	if err != nil {
		return nil, fmt.Errorf("pg_dump could not read the %s's schema, for which it needs SELECT on every table: %w", end, cmp.Or(ctx.Err(), err))
	}
	return parse(script)
}

func output(cmd *exec.Cmd) (string, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	script, err := io.ReadAll(io.LimitReader(out, largestDump+1))
	if len(script) > largestDump {
		err = fmt.Errorf("it is larger than %d MB", largestDump>>20)
	}
	if err != nil {
		return "", errors.Join(err, out.Close(), cmd.Wait())
	}
	if err := cmd.Wait(); err != nil {
		return "", fmt.Errorf("%.500s (%w)", strings.Join(strings.Fields(complaints.String()), " "), err)
	}
	return string(script), nil
}
