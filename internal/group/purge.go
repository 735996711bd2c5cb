package group

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/trail"
	"strait/internal/vfs"
)

// A Hold is the oldest trail file that a group still needs.
type Hold struct {
	Group Group
	Seqno trail.Seqno
}

// ReadersHolds returns what each of a trail's readers needs, oldest first. With
// untilApplied, a Pump needs what the Replicats beyond it have yet to apply.
func ReadersHolds(h home.Home, t trail.Trail, untilApplied bool) ([]Hold, error) {
	readers, err := Readers(h, t)
	if err != nil {
		return nil, err
	}
	mark, _ := t.Mark() // a trail that has not been started has none
	var holds []Hold
	for _, r := range readers {
		file, serial, lookUp := r.At.End.Seqno, r.At.Serial, mark.Copy != (trail.Copy{}) // there the checkpoint's file may be another edition's
		if r.Delivery != nil && untilApplied && mark.Trail != "" {
			applied, _ := r.Delivery.Applied() // 0 if it is not known
			serial, lookUp = min(serial, applied), true
		}
		if lookUp {
			needed, err := t.FileAfter(serial)
			if file = min(file, needed); err != nil {
				return nil, err
			}
		}
		holds = append(holds, Hold{r.Group, file})
	}
	return oldestFirst(holds), nil
}

func oldestFirst(holds []Hold) []Hold {
	slices.SortStableFunc(holds, func(a, b Hold) int { return cmp.Compare(a.Seqno, b.Seqno) })
	return holds
}

// Holds returns what keeps each file of a capture group's trail from being purged,
// oldest first: its readers, and the group's own checkpoint.
func (g Group) Holds(untilApplied bool) (trail.Trail, []Hold, error) {
	t, written, err := g.Position()
	if err != nil {
		return t, nil, err
	}
	holds, err := ReadersHolds(g.Home, t, untilApplied)
	return t, oldestFirst(append(holds, Hold{g, written.End.Seqno})), err
}

// A Keep says which trail files stay although no group needs them.
type Keep struct {
	Files  int           // the newest, counting the active one
	Spare  int           // those just before the oldest that is needed
	Recent time.Duration // since the last write
	// UntilApplied keeps what Pumps have delivered, until it is applied.
	UntilApplied bool
}

// KeepFor returns what must stay of a trail: all that any rule for it would keep.
func KeepFor(rules []params.Purge, h home.Home, trailPath string) (keep Keep, covered bool) {
	for _, rule := range rules {
		if coversTrail(h.Path(rule.Trails), h.Path(trailPath)) {
			keep, covered = Keep{Files: max(keep.Files, rule.KeepFiles), Recent: max(keep.Recent, rule.KeepFor), UntilApplied: keep.UntilApplied || rule.UntilApplied}, true
		}
	}
	return keep, covered
}

// coversTrail compares the directories themselves, since dirdat is often a link.
func coversTrail(pattern, trailPath string) bool {
	matches, _ := filepath.Match(filepath.Base(pattern), filepath.Base(trailPath)) // a malformed pattern matches nothing
	named, namedErr := os.Stat(filepath.Dir(pattern))
	actual, actualErr := os.Stat(filepath.Dir(trailPath))
	return matches && namedErr == nil && actualErr == nil && os.SameFile(named, actual)
}

// Purge deletes the files of a capture group's trail that every group is past.
func (g Group) Purge(keep Keep, log event.Log) error {
	t, holds, err := g.Holds(keep.UntilApplied)
	if err != nil {
		return err
	}
	// A power cut must not bring back a checkpoint that needs what is purged.
	if err := g.ExtractCheckpoint().Sync(); err != nil {
		return err
	}
	return purge(t, holds[0].Seqno, keep, log)
}

// PurgeCopy does the same for a trail that a Pump writes. While that has no reader, all
// of it stays: its source may have been purged on delivery.
func PurgeCopy(h home.Home, t trail.Trail, keep Keep, log event.Log) error {
	mark, err := t.Mark()
	if err != nil {
		return err
	}
	holds, err := ReadersHolds(h, t, keep.UntilApplied)
	if err != nil || len(holds) == 0 {
		return err
	}
	return purge(t, min(holds[0].Seqno, mark.Commit.End.Seqno), keep, log)
}

func purge(t trail.Trail, needed trail.Seqno, keep Keep, log event.Log) error {
	files, err := t.Files()
	if err != nil || len(files) == 0 {
		return vfs.IgnoreMissing(err)
	}
	first := min(int(needed)-keep.Spare, int(files[len(files)-1])+1-max(keep.Files, 1))
	for _, n := range files {
		if int(n) >= first || keep.Recent == 0 {
			break
		}
		if info, err := os.Stat(t.File(n)); err != nil || time.Since(info.ModTime()) < keep.Recent {
			first = int(n)
		}
	}
	purged, err := t.Purge(trail.Seqno(max(first, 0)))
	for _, n := range purged {
		log.Info(event.TrailPurged, "Purged old extract file %s.", t.File(n))
	}
	return err
}
