// Package metrics shows a home's latest sample to Prometheus. Names and labels are a promise to
// whoever writes rules on them; docs/reference/monitoring.md lists them. No label holds an error or a row's value.
package metrics

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"strait/internal/release"
	"strait/internal/watch"
)

// Handler answers scrapes from what latest returns, which is nil before the first sample.
func Handler(latest func() *watch.Sample) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(latest))
	// One series that cannot be shown must not hide the others.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

var (
	buildInfo    = gauge("build_info", "Always 1, with this build in its labels.", "version", "revision", "goversion")
	sampleAge    = gauge("sample_age_seconds", "Time since the figures were taken.")
	homeReadable = gauge("home_readable", "Whether the home's groups could be listed.")

	trailSilent   = gauge("trail_silent", "Whether the trail's files fail to answer.", "trail")
	trailSize     = gauge("trail_size_bytes", "Size of the trail's files.", "trail")
	trailFiles    = gauge("trail_files", "Files of the trail.", "trail")
	trailLimit    = gauge("trail_limit_bytes", "The most that the trail may hold.", "trail")
	trailDiskFree = gauge("trail_disk_free_bytes", "Free space on the trail's file system.", "trail")
	trailDiskSize = gauge("trail_disk_size_bytes", "Size of the trail's file system.", "trail")
)

type collector func() *watch.Sample

// Describe names nothing, which the client allows: the registry has no other collector to clash with.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (latest collector) Collect(out chan<- prometheus.Metric) {
	s, build := scrape{out: out}, release.ThisBuild()
	s.put(buildInfo, 1, build.Release, build.Commit, build.Go)
	sample := latest()
	if sample == nil {
		return
	}
	s.put(sampleAge, time.Since(sample.At).Seconds())
	s.put(homeReadable, truth(sample.Trouble == ""))
	for i := range sample.Groups {
		g := &sample.Groups[i]
		s.about(g.Name, string(g.Role)).group(g)
	}
	for _, t := range sample.Trails {
		s.about(t.Path).trail(t)
	}
}

func (s scrape) trail(t watch.Trail) {
	if s.put(trailSilent, truth(t.Silent)); t.Silent {
		return
	}
	s.put(trailSize, float64(t.Bytes))
	s.put(trailFiles, float64(t.Files))
	if t.Limit > 0 {
		s.put(trailLimit, float64(t.Limit))
	}
	if t.DiskSize > 0 {
		s.put(trailDiskFree, float64(t.DiskFree))
		s.put(trailDiskSize, float64(t.DiskSize))
	}
}

type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("strait_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("strait_"+name, help, labels, nil), prometheus.CounterValue}
}

// A scrape writes series whose first labels it already knows.
type scrape struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (s scrape) about(labels ...string) scrape {
	s.labels = append([]string(nil), s.labels...)
	for _, label := range labels {
		s.labels = append(s.labels, validText(label))
	}
	return s
}

func (s scrape) put(m metric, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(m.desc, m.kind, value, s.about(labels...).labels...)
}

func (s scrape) putTime(m metric, t time.Time) {
	if !t.IsZero() {
		s.put(m, float64(t.UnixMilli())/1000)
	}
}

// putChoice writes a series for each choice, so that none comes and goes: 1 for the one that holds, else 0.
func putChoice[Choice ~string](s scrape, m metric, holds Choice, choices []Choice) {
	for _, choice := range choices {
		s.put(m, truth(choice == holds), strings.ToLower(string(choice)))
	}
}

func validText(label string) string { return strings.ToValidUTF8(label, "\uFFFD") }

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
