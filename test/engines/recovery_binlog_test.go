package engines

import "testing"

func TestRecoveryFromAPurgedBinlog(t *testing.T) {
	t.Parallel()
	for name, managed := range operations {
		t.Run(name, func(t *testing.T) {
			if managed {
				onlyWithAll(t)
			}
			t.Parallel()
			j := newJournal(t, nil)
			d := newDrill(j.pair, managed)
			d.awaitWrites()
			j.purge()
			d.takeAdvice(d.refusal("has purged binary logs", "binlog_expire_logs_seconds"))
			d.requireRecovery()
		})
	}
}
