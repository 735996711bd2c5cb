package adapt

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
)

func (b *bridge) Truncate(ctx context.Context, tables []*change.Table) error {
	var whole []*change.Table
	for _, source := range tables {
		shared, err := b.MayShare(ctx, source)
		switch {
		case err != nil:
		case !shared:
			source, err = b.given(ctx, source)
			whole = append(whole, source)
		case b.keepsRows(source):
		case !withAllPartitions(source, tables):
			err = unknownRows(source, "partition "+source.From.String()+" was truncated")
		default:
			err = b.deleteOwned(ctx, source, "table "+source.From.String()+" was truncated")
		}
		if err != nil {
			return err
		}
	}
	if len(whole) == 0 {
		return nil
	}
	return aboutTable(b.inner.Truncate(ctx, whole))
}

// withAllPartitions reports whether a table is none, or all of its family's are among the others.
func withAllPartitions(t *change.Table, others []*change.Table) bool {
	leaves := map[change.TableName]bool{}
	for _, other := range others {
		if t.Partition != nil && other.Rule == t.Rule && other.Family() == t.Family() {
			leaves[other.From] = true
		}
	}
	return t.Partition == nil || len(leaves) >= t.Partition.Leaves
}

func unknownRows(t *change.Table, cause string) error {
	return Mismatch(fmt.Sprintf("%s, but target table %s is shared, and which of its rows to delete is unknown", cause, t.Family()),
		"add ONRELOAD TRUNCATE to the MAP if all of the table's rows may go, or ONRELOAD KEEP once you have deleted those that should")
}

// deleteOwned deletes the rows that have a mapping's constants.
func (b *bridge) deleteOwned(ctx context.Context, source *change.Table, cause string) error {
	t, err := b.bound(ctx, source)
	if err != nil {
		return err
	}
	values := make([]change.Value, len(source.Columns))
	for _, constant := range source.Owned {
		values[constant.Column] = constant.Value
	}
	if row, err := t.convert(&b.scratch, change.NewRow(values...), false); err != nil {
		return aboutTable(err)
	} else if row != nil {
		values = row.Values(nil)
	}
	owned := Match{Table: source.Family(), Exact: true}
	for _, constant := range source.Owned {
		owned.Where = append(owned.Where, Field{Column: source.Columns[constant.Column].Name, Value: values[constant.Column]})
	}
	if len(owned.Where) == 0 || slices.ContainsFunc(owned.Where, func(f Field) bool { return f.Value.State != change.Present }) {
		return unknownRows(source, cause)
	}
	return aboutTable(b.inner.DeleteAll(ctx, owned))
}

// A Truncation is a truncated table, and the target's table that has its rows.
type Truncation struct {
	Source *change.Table
	Target string
	// Gathered says that Source is a partition which has no table of its own there.
	Gathered bool
}

// CheckTruncations lets a table that takes several partitions' rows be emptied only for them all.
func CheckTruncations(all []Truncation) error {
	leaves := map[string]map[change.TableName]bool{}
	for _, t := range all {
		if leaves[t.Target] == nil {
			leaves[t.Target] = map[change.TableName]bool{}
		}
		leaves[t.Target][t.Source.Name] = true
	}
	for _, t := range all {
		if t.Gathered && len(leaves[t.Target]) < t.Source.Partition.Leaves {
			return Mismatch(fmt.Sprintf("partition %s was truncated, but on the target its rows are mixed with others in %s", t.Source.Name, t.Target),
				"give the target a table of the partition's name, and move the partition's rows there")
		}
	}
	return nil
}
