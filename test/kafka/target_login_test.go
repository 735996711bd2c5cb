package kafka

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"strait/internal/engine/kafka/localserver"
	"strait/internal/testkit"
	"strait/internal/testkit/suite"
)

func TestSyncLogsInOverTLSAndKeepsThePasswordSecret(t *testing.T) {
	t.Parallel()
	server := sharedBroker(t)
	f := newFeed(t, newPostgres(t), "", notes, `INSERT INTO notes VALUES (1, 'a')`)
	f.passwords = append(f.passwords, server.Password())
	here, err := os.Getwd()
	must(t, err)
	ca, err := filepath.Rel(here, server.CAFile()) // which must not come to be taken from the home
	must(t, err)
	login := func(password string) string {
		return fmt.Sprintf("kafka://%s:%s@%s/%s?sasl=scram-sha-512&ca=%s", localserver.User, password, server.AddressOf(localserver.SASLOverTLS), f.prefix, ca)
	}
	f.url = login("not" + server.Password())
	suite.Fail(t, f.startSync("--once"), "nothing was changed", "password")
	f.allowOnlyWhatTheDocsList()
	withVariable := func(args ...string) {
		cmd := suite.Binary(t).Command(t.Context(), f.path, args...)
		cmd.Env = append(cmd.Env, "STRAIT_KAFKA_PASSWORD="+server.Password())
		result, err := testkit.Run(cmd)
		if must(t, err); strings.Contains(result.Stdout+result.Stderr, server.Password()) {
			t.Errorf("%s prints the password", args[0])
		}
	}
	f.url = strings.Replace(login(""), ":@", "@", 1)
	suite.Fail(t, f.startSync("--once"), "STRAIT_KAFKA_PASSWORD")
	withVariable("sync", f.source.url, f.url, "--once")
	f.requireHistories("public.notes", "r 1 a")
	f.requireNoPlainPasswords()
	withVariable("teardown", "--yes")
}

// allowOnlyWhatTheDocsList relies on the broker's refusing all else to a resource that has an ACL.
func (f *feed) allowOnlyWhatTheDocsList() {
	admin, checkpoints := connect(f.t).Admin, "__strait-checkpoint."+f.prefix
	onTopics := []kadm.ACLOperation{kadm.OpDescribe, kadm.OpDescribeConfigs, kadm.OpRead, kadm.OpWrite, kadm.OpCreate}
	for _, acls := range []*kadm.ACLBuilder{
		kadm.NewACLs().Topics(f.prefix + ".").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(onTopics...),
		kadm.NewACLs().Topics(checkpoints).ResourcePatternType(kadm.ACLPatternLiteral).Operations(onTopics...),
		kadm.NewACLs().TransactionalIDs("strait."+f.prefix+".").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpDescribe, kadm.OpWrite),
	} {
		_, err := admin.CreateACLs(f.t.Context(), acls.Allow("User:"+localserver.User).AllowHosts("*"))
		must(f.t, err)
		eventually(f.t, "the broker knows the ACLs", func() bool {
			found, err := admin.DescribeACLs(f.t.Context(), acls)
			return err == nil && !slices.ContainsFunc(found, func(r kadm.DescribeACLsResult) bool { return len(r.Described) == 0 })
		})
	}
}

// requireNoPlainPasswords looks in every file of the home.
func (h *home) requireNoPlainPasswords() {
	h.t.Helper()
	must(h.t, filepath.WalkDir(h.path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, password := range h.passwords {
			if strings.Contains(string(content), password) {
				h.t.Errorf("%s holds a password", path)
			}
		}
		return err
	}))
}
