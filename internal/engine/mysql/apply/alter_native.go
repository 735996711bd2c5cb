package apply

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"strait/internal/adapt"
	"strait/internal/change"
	"strait/internal/engine/mysql/mydb"
	"strait/internal/event"
)

var (
	// namingClause has the verb, the kind, the name and the rest.
	namingClause = regexp.MustCompile(`(?s)^(ADD|DROP|ALTER) ((?:UNIQUE |FULLTEXT |SPATIAL |VECTOR )?(?:INDEX|KEY)|CONSTRAINT|CHECK|COLUMN) (` + quotedName + `)(.*)$`)
	// partitionClause has the verb, and what follows the word PARTITION.
	partitionClause = regexp.MustCompile(`(?s)^(?:(ADD|DROP|REORGANIZE|COALESCE|TRUNCATE) PARTITION\b|REMOVE PARTITIONING)(.*)$`)
	renamingClause  = regexp.MustCompile(`^RENAME INDEX (` + quotedName + `) TO (` + quotedName + `)$`)
	newPartition    = regexp.MustCompile(`\bPARTITION (` + quotedName + `|\w+)`)
	anyName         = regexp.MustCompile(quotedName + `|\w+`)
)

// AlterNatively joins the source's clauses into one statement. It declines a table whose columns are not
// those from which the source started, as when the user has made the table, or the change.
func (t *Target) AlterNatively(ctx context.Context, a *change.Alteration, at *change.Table) (done bool, err error) {
	if a.After == nil {
		return false, nil
	}
	request, _ := json.Marshal(a) // it has no type that could fail
	d := a.Difference()
	leftOut := t.placeOutlines(&d, a.Table, at.Family())
	err = t.carryOut(ctx, at.Family(), "native "+string(request), func(j *job) error {
		done, err = j.revise(ctx, at.Family(), &d, a.Stale, func(v *revision) error {
			if err := v.fromClauses(ctx, a); err != nil {
				return err
			}
			v.warnOfShortfalls(v.on.Name, leftOut, nil)
			return nil
		})
		return err
	})
	return done, err
}

// placeOutlines gives a difference's foreign keys the target's parents, and returns the new ones that have none.
func (t *Target) placeOutlines(d *change.Difference, source, target change.TableName) (leftOut []string) {
	place := func(keys []change.ForeignKey) (placed []change.ForeignKey, leftOut []string) {
		for _, key := range keys {
			parents := adapt.Parents(t.options.Maps, t.claim.Source.DefaultSchema, &change.Table{Name: key.Parent})
			if key.Parent == source {
				parents = []change.TableName{target}
			}
			if key, why := adapt.PlaceForeignKey(key, target, parents); why != "" {
				leftOut = append(leftOut, why)
			} else {
				placed = append(placed, key)
			}
		}
		return placed, leftOut
	}
	d.After.ForeignKeys, _ = place(d.After.ForeignKeys)
	d.DroppedForeignKeys, _ = place(d.DroppedForeignKeys)
	d.AddedForeignKeys, leftOut = place(d.AddedForeignKeys)
	return leftOut
}

func (v *revision) fromClauses(ctx context.Context, a *change.Alteration) error {
	if !v.startsAsSource() {
		return errDeclined
	}
	// What a statement drops and adds again, it replaces.
	dropped := map[string]bool{}
	for _, s := range a.Statements {
		if parts := namingClause.FindStringSubmatch(s.SQL); parts != nil && parts[1] == "DROP" {
			dropped[parts[3]] = true
		}
	}
	for _, s := range a.Statements {
		clause, needed, err := s.SQL, true, error(nil)
		if parts := namingClause.FindStringSubmatch(clause); parts != nil {
			clause, needed = v.placeClause(a.Table, parts[1], parts[2], parts[3], parts[4])
			needed = needed || parts[1] == "ADD" && (dropped[parts[3]] || v.reused)
		} else if parts := partitionClause.FindStringSubmatch(clause); parts != nil {
			needed, err = v.needsPartitioning(ctx, parts[1], parts[2])
		} else if parts := renamingClause.FindStringSubmatch(clause); parts != nil {
			needed = v.hasIndex(parts[1]) || !v.hasIndex(parts[2])
		} else if strings.HasPrefix(clause, "ENGINE") {
			needed = false
		}
		if err != nil {
			return err
		}
		if needed {
			v.clauses = append(v.clauses, clause)
		} else {
			v.log.Info(event.DDL, "Table %s has no need of %s.", v.on.Name, clause)
		}
	}
	v.touchAsSource()
	for _, key := range v.AddedForeignKeys {
		later := new(draft).withActions(key)
		later.Name = constraintName(key.Name, a.Table, v.on.Name)
		v.keys = append(v.keys, later)
	}
	return nil
}

// startsAsSource reports whether the table has the columns, and the primary key, that the change is about, as the source had them.
func (v *revision) startsAsSource() bool {
	has := func(c change.OutlineColumn) bool {
		i := indexOfColumn(v.on.columns, c.Name)
		return i >= 0 && plainDeclaration(v.on.columns[i].Native) == plainDeclaration(c.Native) && v.on.columns[i].Collation == c.Collation
	}
	keyed := len(v.on.indexes) > 0 && v.on.indexes[0].Primary()
	return !v.byHand &&
		!slices.ContainsFunc(v.DroppedColumns, func(c change.OutlineColumn) bool { return indexOfColumn(v.on.columns, c.Name) < 0 }) &&
		!slices.ContainsFunc(v.ChangedColumns, func(c change.ColumnChange) bool { return !has(c.From) }) &&
		!slices.ContainsFunc(v.AddedColumns, func(c change.AddedColumn) bool {
			return slices.ContainsFunc(v.becoming(c.Name), func(found mydb.Column) bool { return !found.Generated })
		}) &&
		(!v.NewPrimaryKey || keyed == (len(v.Before.PrimaryKey) > 0) &&
			(!keyed || slices.EqualFunc(v.on.indexes[0].Columns(), v.Before.PrimaryKey, strings.EqualFold)))
}

// placeClause gives a check its name in this table, and reports whether the clause has anything left to do.
func (v *revision) placeClause(source change.TableName, verb, kind, ident, rest string) (clause string, needed bool) {
	name, _ := mydb.Unquote(ident)
	var present, same bool
	switch kind {
	case "COLUMN":
		i := indexOfColumn(v.on.columns, name)
		present = i >= 0
		same = present && v.on.columns[i].Generated && has(rest, " GENERATED ")
	case "CONSTRAINT", "CHECK":
		if verb == "ADD" {
			name = constraintName(name, source, v.on.Name)
		} else {
			name = v.checkNamed(name, source)
		}
		present = slices.ContainsFunc(v.create.Items, func(item string) bool { return strings.HasPrefix(item, "CONSTRAINT "+mydb.Ident(name)+" ") })
		same = slices.Contains(v.create.Items, "CONSTRAINT "+mydb.Ident(name)+rest)
	default:
		present = v.hasIndex(ident)
		same = slices.Contains(v.create.Items, strings.Replace(kind, "INDEX", "KEY", 1)+" "+ident+rest)
	}
	return verb + " " + kind + " " + mydb.Ident(name) + rest, verb == "ADD" && !same || verb == "DROP" && present || verb == "ALTER"
}

func (v *revision) hasIndex(ident string) bool {
	return slices.ContainsFunc(v.on.indexes, func(x mydb.Index) bool { return strings.EqualFold(mydb.Ident(x.Name), ident) })
}

// checkNamed finds a check, whose name may begin with one that the table had when it was created.
func (v *revision) checkNamed(name string, source change.TableName) string {
	var checks []string
	for _, item := range v.create.Items {
		if parts := constraintItem.FindStringSubmatch(item); parts != nil && parts[2] == "CHECK" {
			check, _ := mydb.Unquote(parts[1])
			checks = append(checks, check)
		}
	}
	placed := constraintName(name, source, v.on.Name)
	if slices.Contains(checks, placed) {
		return placed
	}
	if checks = slices.DeleteFunc(checks, func(check string) bool { return !isNamedAfter(check, name) }); len(checks) == 1 && placed != name {
		return checks[0]
	}
	return name
}

// needsPartitioning reports whether a clause on partitions has anything left to do.
func (v *revision) needsPartitioning(ctx context.Context, verb, rest string) (bool, error) {
	if !v.on.Partitioned {
		return false, errDeclined
	}
	present, err := mydb.Values[string](ctx, v.conn, "SELECT LOWER(PARTITION_NAME) FROM information_schema.PARTITIONS WHERE TABLE_SCHEMA = "+
		mydb.Literal(v.on.Name.Schema)+" AND TABLE_NAME = "+mydb.Literal(v.on.Name.Name))
	if err != nil {
		return false, err
	}
	isPresent := func(name string) bool { return slices.Contains(present, fold(strings.Trim(name, "`"))) }
	allPresent := func(names []string) bool { return len(slices.DeleteFunc(slices.Clone(names), isPresent)) == 0 }
	var coming []string
	for _, found := range newPartition.FindAllStringSubmatch(rest, -1) {
		coming = append(coming, found[1])
	}
	switch going, _, _ := strings.Cut(rest, " INTO "); {
	case verb == "ADD":
		return len(coming) == 0 || !allPresent(coming), nil
	case verb == "DROP" && !slices.ContainsFunc(anyName.FindAllString(going, -1), isPresent):
		return false, errDeclined // its rows may be in another partition here
	case verb == "REORGANIZE" && allPresent(coming):
		// Unless it only moves bounds, it has a name that comes or goes.
		old := anyName.FindAllString(going, -1)
		return allPresent(old) && len(old) >= len(coming), nil
	}
	return true, nil
}

func (v *revision) touchAsSource() {
	for _, c := range v.DroppedColumns {
		v.touched = append(v.touched, c.Name)
	}
	for _, c := range v.ChangedColumns {
		if c.Retyped() || c.From.Name != c.To.Name || c.From.NotNull != c.To.NotNull {
			v.touched = append(v.touched, c.From.Name)
		}
	}
	for _, x := range v.DroppedIndexes {
		v.touched = append(v.touched, x.Columns[0])
	}
	if v.NewPrimaryKey {
		v.touched = append(v.touched, v.Before.PrimaryKey...)
	}
}
