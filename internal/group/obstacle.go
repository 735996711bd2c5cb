package group

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/trail"
)

// Obstacle says what keeps Manager from purging more of a trail, and what to do.
func (s Site) Obstacle(ctx context.Context, t trail.Trail) string {
	h := home.Home(s)
	keep, covered := ManagerKeeps(h, filepath.Join(realDir(filepath.Dir(t.Path)), filepath.Base(t.Path)))
	if !covered {
		return "Nothing purges the trail. Add PURGEOLDEXTRACTS for it to mgr.prm, and restart Manager"
	}
	if held := heldBack(ctx, h, t, keep); held != "" {
		return held
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := ManagerSocket(h).Status(ctx); errors.Is(err, control.ErrDown) {
		return "Manager, which purges the trail, is not running. Start it"
	}
	if keep.Recent > 0 || keep.Files > 3 {
		return "Its readers are past the old files, but the MINKEEP option of PURGEOLDEXTRACTS keeps them. Lower that, or give the trail more room"
	}
	return "Its readers are past the old files, which Manager purges at its next check if it has the rule. If this lasts, restart Manager"
}

// obstacle is Site.Obstacle for a trail that the group captures into, which this process may purge itself.
func (r *run) obstacle(ctx context.Context, t trail.Trail, staged bool) string {
	switch {
	case r.IsTask():
		return "A one-off load is never purged. Make room"
	case staged:
		return "It holds what is yet to be delivered, or applied at the far end. See INFO " + r.String()
	case !r.options.Purged:
		return Site(r.Home).Obstacle(ctx, t)
	}
	if held := heldBack(ctx, r.Home, t, Keep{Spare: 1}); held != "" {
		return held
	}
	return "The files that have been applied are being purged"
}

// heldBack is empty if the trail's readers are past a file that could be purged.
func heldBack(ctx context.Context, h home.Home, t trail.Trail, keep Keep) string {
	holds, err := ReadersHolds(h, t, keep.UntilApplied)
	if err != nil {
		return fmt.Sprintf("It cannot be purged: %v", err)
	}
	files, _ := t.Files() // purging reports the error
	switch {
	case len(holds) == 0:
		return "No group reads the trail. Add a Replicat or a Pump"
	case len(files) <= 1+keep.Spare:
		return "Purging has no file left to free. Make room"
	case int(holds[0].Seqno)-keep.Spare > int(files[0]):
		return ""
	}
	reader := holds[0].Group
	switch status, err := reader.Status(ctx); {
	case err == nil && status.State != control.Running:
		return fmt.Sprintf("Purging waits for %s, which is %s. Start it", reader, strings.ToLower(string(status.State)))
	case status.Retrying != "":
		return fmt.Sprintf("Purging waits for %s, which is waiting out an error. See INFO %[1]s", reader)
	}
	return fmt.Sprintf("Purging waits for %s to catch up", reader)
}
