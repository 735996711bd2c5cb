// Package localserver runs throwaway Apache Kafka clusters of one node, for the tests and the benchmarks.
//
// A server listens on loopback only, and keeps everything in a temporary directory. Neither it nor the directory
// outlives the process that started it.
package localserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"strait/internal/tether"
)

// Host is the only address on which a server listens.
const Host = "127.0.0.1"

// A Listener is one of a server's ports.
type Listener int

// A server has Plain. The others, from TLS on, come with Options.Secure.
const (
	Plain Listener = iota
	controller
	TLS
	// ClientCertificates is TLS that wants the files CertFile and KeyFile.
	ClientCertificates
	// SASL takes User and Password by PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	SASL
	SASLOverTLS
)

var listeners = [...]struct{ name, protocol string }{
	Plain: {"OPEN", "PLAINTEXT"}, controller: {"CONTROLLER", "PLAINTEXT"}, TLS: {"TLS", "SSL"},
	ClientCertificates: {"MUTUAL", "SSL"}, SASL: {"LOGIN", "SASL_PLAINTEXT"}, SASLOverTLS: {"TLSLOGIN", "SASL_SSL"},
}

// Options describes a server. The zero value gives a small one that starts quickly.
type Options struct {
	// Settings are the broker's properties, and override the defaults.
	Settings map[string]string
	// Tuned gives the JVM the heap, compiler and collector that Kafka's own scripts do.
	Tuned bool
	// Secure adds the listeners for TLS and SASL, and ACLs. Whatever has no ACL is allowed, and so is everything on Plain.
	Secure bool
}

// Server is one node, both broker and controller. Start, Kill and Close must not run concurrently; the other methods may.
type Server struct {
	options  Options
	libs     string
	dir      *tether.Dir
	password string
	port     int

	process *tether.Process
}

// New creates a server, and returns once it accepts connections. The context bounds only the start.
func New(ctx context.Context, options Options) (_ *Server, err error) {
	s := &Server{options: options, libs: os.Getenv("STRAIT_KAFKA_LIBS"), password: rand.Text()}
	if s.libs == "" {
		return nil, errors.New("STRAIT_KAFKA_LIBS does not name the folder of Kafka's jars: run this through scripts/with-kafka.sh, which fetches them")
	}
	if s.dir, err = tether.TempDir("strait-kafka-"); err != nil {
		return nil, err
	}
	if options.Secure {
		err = s.writeCertificates()
	}
	if err == nil {
		err = tether.OnFreePort(func(port int) error {
			s.port = port
			if err := errors.Join(os.RemoveAll(s.DataDir()), s.writeSettings()); err != nil {
				return err
			}
			if err := s.format(ctx); err != nil {
				return err
			}
			return s.Start(ctx)
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka: %w", err), s.Close())
	}
	return s, nil
}

func (s *Server) writeSettings() error {
	last := controller
	if s.options.Secure {
		last = SASLOverTLS
	}
	var addresses, protocols []string
	for l := range last + 1 {
		addresses = append(addresses, listeners[l].name+"://"+s.AddressOf(l))
		protocols = append(protocols, listeners[l].name+":"+listeners[l].protocol)
	}
	settings := map[string]string{
		"process.roles": "broker,controller", "node.id": "1", "log.dirs": s.DataDir(),
		"listeners": strings.Join(addresses, ","), "listener.security.protocol.map": strings.Join(protocols, ","),
		"inter.broker.listener.name": listeners[Plain].name, "controller.listener.names": listeners[controller].name,
		"controller.quorum.voters": "1@" + s.AddressOf(controller),
		// A test should notice a topic that nobody made.
		"auto.create.topics.enable": "false",

		"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1", "group.initial.rebalance.delay.ms": "0",
		"transaction.state.log.num.partitions": "1", "transaction.state.log.replication.factor": "1", "transaction.state.log.min.isr": "1",
		// A start waits for a heartbeat or two.
		"broker.heartbeat.interval.ms": "200",
	}
	if !s.options.Tuned {
		maps.Copy(settings, map[string]string{"num.network.threads": "1", "num.io.threads": "2", "background.threads": "2",
			"log.cleaner.dedupe.buffer.size": "4194304", "log.index.size.max.bytes": "1048576"})
	}
	if s.options.Secure {
		maps.Copy(settings, s.securitySettings())
	}
	maps.Copy(settings, s.options.Settings)
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&lines, "%s=%s\n", name, settings[name])
	}
	return os.WriteFile(s.path(settingsFile), []byte(lines.String()), 0o600)
}

// Close kills the server and removes its files.
func (s *Server) Close() error {
	s.Kill()
	return s.dir.Remove()
}

// URL returns the URL of a topic or a prefix, on the listener Plain.
func (s *Server) URL(name string) string { return "kafka://" + s.Address() + "/" + name }

// Address returns host and port of the listener Plain. They stay the same across restarts.
func (s *Server) Address() string { return s.AddressOf(Plain) }

// AddressOf returns host and port of a listener.
func (s *Server) AddressOf(l Listener) string {
	return net.JoinHostPort(Host, strconv.Itoa(s.port+int(l)))
}

// DataDir returns the folder of the partitions.
func (s *Server) DataDir() string { return s.path("data") }

func (s *Server) path(name string) string { return filepath.Join(s.dir.Path, name) }
