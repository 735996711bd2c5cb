package localserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"strait/internal/tether"
)

const (
	settingsFile = "server.properties"
	logFile      = "server.log"
	pollInterval = 20 * time.Millisecond
)

var (
	// Verifying Kafka's classes would add about a fifth to a start.
	quickJVM = []string{"-Xms128m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"}
	tunedJVM = []string{"-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"}
)

// java starts a class of Kafka's, with its output in the log.
func (s *Server) java(flags []string, classAndArgs ...string) (*tether.Process, error) {
	log, err := os.OpenFile(s.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("java", slices.Concat(flags, []string{
		// A killed JVM would leave its counters and its unpacked libraries in /tmp.
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir.Path, "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"-cp", filepath.Join(s.libs, "*"),
	}, classAndArgs)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir.Path, log, log
	return tether.Start(cmd, syscall.SIGKILL)
}

// format makes the data directory of a new cluster.
func (s *Server) format(ctx context.Context) error {
	// An id is 16 bytes in base 64.
	args := []string{"kafka.tools.StorageTool", "format", "--config", settingsFile, "--cluster-id", rand.Text()[:21] + "A"}
	if s.options.Secure {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, User, s.password))
		}
	}
	tool, err := s.java(quickJVM, args...)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, tool.Kill)()
	if err := tool.Wait(); err != nil {
		return fmt.Errorf("format its storage: %w\n%s", err, s.Log())
	}
	return nil
}

// Start starts a killed server again on the same ports, and returns once it accepts connections.
func (s *Server) Start(ctx context.Context) error {
	if s.process != nil && !s.process.Exited() {
		return errors.New("the server is running already")
	}
	if s.process != nil {
		if err := s.fenceKilledBroker(ctx); err != nil {
			return err
		}
	}
	flags := quickJVM
	if s.options.Tuned {
		flags = tunedJVM
	}
	// This is the server's own word. Trying to connect could reach a stranger on the same port.
	return s.runUntil(ctx, func(log string) bool { return strings.Contains(log, "Kafka Server started") }, flags)
}

// fenceKilledBroker has the controller alone take the partitions from the broker. If both started together, the broker would
// lead them for a moment and then lose them, and Kafka 4.4 leaves the transactions that it ends just then hanging.
func (s *Server) fenceKilledBroker(ctx context.Context) error {
	fenced := func(log string) bool { // which also has the records of earlier runs
		return strings.Contains(log, "controller activation") && strings.LastIndex(log, "fenced=1") >= strings.LastIndex(log, "fenced=-1")
	}
	err := s.runUntil(ctx, fenced, append([]string{"-Dorg.slf4j.simpleLogger.log.org.apache.kafka.controller.ClusterControlManager=info"}, quickJVM...),
		"process.roles=controller", "listeners="+listeners[controller].name+"://"+s.AddressOf(controller), "broker.session.timeout.ms=100", "broker.heartbeat.interval.ms=50")
	if err != nil {
		return err
	}
	s.process.Signal(syscall.SIGTERM)
	<-s.process.Done()
	return nil
}

// runUntil starts the server with some settings overridden, and returns once what it has logged is enough.
func (s *Server) runUntil(ctx context.Context, enough func(log string) bool, flags []string, settings ...string) error {
	earlierLog, args := len(s.Log()), []string{"kafka.Kafka", settingsFile}
	for _, setting := range settings {
		args = append(args, "--override", setting)
	}
	process, err := s.java(flags, args...)
	if err != nil {
		return err
	}
	s.process = process
	for !enough(s.Log()[earlierLog:]) {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			s.Kill()
			return ctx.Err()
		case <-process.Done():
			reason := s.Log()[earlierLog:]
			if strings.Contains(reason, "Address already in use") {
				return fmt.Errorf("%w: one from %d on", tether.ErrPortTaken, s.port)
			}
			return fmt.Errorf("the server ended with %s\n%s", process.State(), strings.TrimSpace(reason))
		}
	}
	return nil
}

// Kill crashes the server, if it is running, and keeps its files.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Pid returns the server's process id.
func (s *Server) Pid() int { return s.process.Pid() }

// Log returns the server's warnings and errors.
func (s *Server) Log() string {
	content, _ := os.ReadFile(s.path(logFile)) // There is no log before the first start.
	return string(content)
}
