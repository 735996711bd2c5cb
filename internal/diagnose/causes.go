package diagnose

import (
	"slices"
	"time"

	"strait/internal/control"
	"strait/internal/human"
)

// The shares at which something counts.
const (
	some = 0.05
	much = 0.25
	most = 0.5
)

const (
	// longStatement is far more than a batch should take.
	longStatement = 2 * time.Second
	// lateSource is a lag that an idle source's heartbeat cannot explain.
	lateSource = control.Heartbeat
)

// causes returns what the workers' time went to, that could be put right.
func (w window) causes() []Finding {
	return slices.Concat(w.missingIndex(), w.serialWork(), w.hotTable(), w.replayed(), w.deadlocks(), w.starved(), w.refused())
}

func (w window) missingIndex() []Finding {
	table, counts := w.worstTable(func(c control.Counts) int64 { return c.Scanned })
	if table == "" {
		return nil
	}
	f := Finding{Cause: MissingIndex, Table: table,
		Evidence: say("No index on the target finds the rows of %s, so the table was scanned for %s.", table, human.Count(counts.Scanned, "change")),
		Advice:   "Index its key columns there, or a selective column if it has no key, and restart the Replicat."}
	if others := w.counts.Scanned - counts.Scanned; others > 0 {
		f.Evidence += say(" Other tables were scanned for %d more.", others)
	}
	return []Finding{f}
}

// serialWork explains the time that one worker had to itself.
func (w window) serialWork() []Finding {
	alone := w.spent[control.ApplyingAlone]
	took := percent(alone, w.working())
	const split = "Commit more often on the source; or raise EAGER_SIZE and STREAMS_POOL_SIZE, so that such transactions run beside others."
	switch {
	case w.counts.Loaded > w.counts.Changes():
		return []Finding{{Cause: Load, Evidence: say("Most of its work was a load, of %s.", human.Count(w.counts.Loaded, "row"))}}
	case share(alone, w.working()) < much:
		return nil
	case w.large == 0 && w.bulky == 0 && w.now.LargeRecords > 0:
		return []Finding{{Cause: Large, Advice: split,
			Evidence: say("A large transaction is being applied alone, and has reached record %d. All that follows waits for it.", w.now.LargeRecords)}}
	case w.large == 0 && w.bulky == 0 && w.counts.Truncates > 0:
		return []Finding{{Cause: Barriers, Advice: "If the source truncates a scratch table often, leave that table out.",
			Evidence: say("Work that must be applied alone, with %s in it, took %s of the working time.", human.Count(w.counts.Truncates, "TRUNCATE"), took)}}
	}
	var found []Finding
	if w.large > 0 {
		found = append(found, Finding{Cause: Large, Advice: split,
			Evidence: say("%s of more than EAGER_SIZE records had to be applied alone. Such work took %s of the working time.", human.Count(w.large, "large transaction"), took)})
	}
	if w.bulky > 0 {
		found = append(found, Finding{Cause: Memory, Advice: "Raise STREAMS_POOL_SIZE to several times the size of such a transaction.",
			Evidence: say("%s did not fit in half of the %d MB memory pool, and had to be applied alone. Such work took %s of the working time.",
				human.Count(w.bulky, "transaction"), w.now.PoolSize>>20, took)})
	}
	return found
}

// hotTable wants held-back rows as well as waiting, since workers also wait merely to commit in order.
func (w window) hotTable() []Finding {
	table, counts := w.worstTable(func(c control.Counts) int64 { return c.Waited })
	waiting := w.spent[control.AwaitingTurn]
	if share(counts.Waited, w.counts.Changes()) < some || share(waiting, w.occupied()) < much || share(w.spent[control.ApplyingInTurn], w.working()) < most {
		return nil
	}
	return []Finding{{Cause: HotTable, Table: table,
		Evidence: say("Table %s is hot: %d of its %s had to wait for an earlier batch, and the workers spent %s of their time waiting for one another.",
			table, counts.Waited, human.Count(counts.Changes(), "change"), percent(waiting, w.occupied())),
		Advice: "More workers will not help. Raise GROUPTRANSOPS, so that more changes to a row fold into one; " +
			"check whether triggers or enforced foreign keys keep the table in order; or give it a Replicat of its own."}}
}

func (w window) replayed() []Finding {
	replaying := w.spent[control.Replaying]
	if share(replaying, w.working()) < some {
		return nil
	}
	return []Finding{{Cause: Replays,
		Evidence: say("Replaying batches row by row took %s of the working time, with %s begun. The last cause was: %s.",
			percent(replaying, w.working()), human.Count(w.replays, "replay"), clause(w.now.ReplayCause)),
		Advice: "Rows that swap a unique value are the usual reason: drop that constraint on the target, or make it deferrable. A lower GROUPTRANSOPS makes each replay cheaper."}}
}

func (w window) deadlocks() []Finding {
	if w.yields == 0 {
		return nil
	}
	return []Finding{{Cause: Deadlocks,
		Evidence: say("Workers rolled back %s to end a possible deadlock, each after a second or more without a commit.", human.Count(w.yields, "time")),
		Advice:   "Look for another session that locks the replicated rows on the target, or apply serially with PARALLELISM 1."}}
}

// starved tells a pool that is too small from one that is full because the target is slow.
func (w window) starved() []Finding {
	waiting := w.spent[control.AwaitingMemory]
	pressed := waiting + w.spent[control.Reading]
	if share(waiting, w.span-w.spent[control.AwaitingTrail]) < most || w.now.Refusal != "" ||
		share(w.occupied(), pressed*time.Duration(w.activeWorkers())) >= most {
		return nil
	}
	return []Finding{{Cause: Memory, Advice: "Raise STREAMS_POOL_SIZE.",
		Evidence: say("The reader waited %s for room in the %d MB memory pool, while on average only %.1f of %s had a batch.",
			seconds(waiting), w.now.PoolSize>>20, w.occupied().Seconds()/pressed.Seconds(), human.Count(w.activeWorkers(), "worker"))}}
}

func (w window) refused() []Finding {
	if w.now.Refusal == "" {
		return nil
	}
	return []Finding{{Cause: Connections, Evidence: say("The target refuses connections for more workers: %s.", clause(w.now.Refusal)),
		Advice: "Raise the target's limit on connections, or lower PARALLELISM and MAX_PARALLELISM to what it allows."}}
}

// capacity says which side is the limit, when a busy group has no particular trouble.
func (w window) capacity() Finding {
	busy := w.working().Seconds() / max(w.span, time.Millisecond).Seconds()
	if reading := w.spent[control.Reading]; share(reading, w.span) >= most && busy < 1 {
		return Finding{Cause: Reader,
			Evidence: say("Reading the trail took %s of the time, and kept only %.1f workers busy.", percent(reading, w.span), busy),
			Advice:   "This host's processor or disk is the limit. If it has cores to spare, split the tables among several Replicats."}
	}
	f := Finding{Cause: Target,
		Evidence: say("The target is the limit: on average it was executing for %.1f of %s.", busy, human.Count(w.activeWorkers(), "worker")),
		Advice:   "Look at the target's disks, processors, indexes and triggers, and at the link to it."}
	if share(w.spent[control.AwaitingMemory], w.span) >= much {
		f.Evidence += " The memory pool is full only because of that, and a larger one would not help."
	}
	if w.activeWorkers() >= int64(w.now.MostWorkers) {
		f.Advice += " If those have room, raise PARALLELISM and MAX_PARALLELISM, which allow no more workers."
	}
	return f
}
