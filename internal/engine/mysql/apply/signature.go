package apply

import (
	"context"
	"fmt"
)

// sign says in the binary log, ahead of a transaction's changes, that they are Replicat's.
// Each connection has a row of its own, so workers do not wait for each other.
func (t *Target) sign(ctx context.Context) error {
	if t.signed || !t.logged {
		return nil
	}
	table := t.own.signatures.sql()
	err := t.run(ctx, "INSERT INTO "+table+" VALUES ("+t.owner()+", CONNECTION_ID())", "DELETE FROM "+table+t.mine()+" AND connection = CONNECTION_ID()")
	if t.signed = err == nil; err != nil {
		return fmt.Errorf("mark the transaction in table %s: %w", t.own.signatures.name, err)
	}
	return nil
}
