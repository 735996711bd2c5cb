package verify

import (
	"cmp"
	"fmt"
	"slices"

	"strait/internal/change"
	"strait/internal/extract"
	"strait/internal/mapping"
	"strait/internal/replicat"
	"strait/internal/retry"
	"strait/internal/transform"
)

// mostLanes is how many tables are compared at the same time.
const mostLanes = 4

// A cluster is families whose rows meet in the target's tables, and so are compared together.
type cluster struct {
	families []extract.Family
	feeds    []*feed
}

func (c *cluster) names() (names []change.TableName) {
	for _, f := range c.families {
		names = append(names, f.Name)
	}
	return names
}

func (c *cluster) bytes() (n int64) {
	for _, f := range c.families {
		n += f.Bytes + 1
	}
	return n
}

// An origin is a source table on its way into the trail.
type origin struct {
	live, carried *change.Table
	capture       *transform.Leg // nil if its rows go as they are
	// omission is why it cannot be compared, and unknown names columns that cannot.
	omission string
	unknown  []string
}

// A basis is what a plan goes by, apart from the source's catalog.
type basis struct {
	owed []change.TableName
	// met has the definitions that the trail has shown, if the TABLE statements are not known.
	met map[change.TableName]*change.Table
	// fed has the target's tables that some rule names.
	fed map[change.TableName]bool
}

// plan returns the clusters that are wanted and have no verdict.
func (v *verifier) plan(families []extract.Family) ([]*cluster, error) {
	owed, unknown := v.Owed()
	met, err := v.Capture.metByName()
	if err = cmp.Or(unknown, err); err != nil {
		return nil, err
	}
	v.basis = basis{owed, met, map[change.TableName]bool{}}
	origins, err := v.trace(families)
	if err != nil {
		return nil, err
	}
	carried := make([]*change.Table, len(origins))
	for i, o := range origins {
		carried[i] = o.carried
	}
	feeds := map[change.TableName][]*feed{}
	for i, targets := range replicat.Route(v.Site.Maps, v.Site.Source, v.Target, carried) {
		for _, named := range targets {
			family := origins[i].live.Family()
			feeds[family] = append(feeds[family], &feed{origin: origins[i], named: named})
			v.basis.fed[named.Name], v.basis.fed[named.Family()] = true, true
		}
	}
	wanted, err := v.choose(families, feeds)
	return slices.DeleteFunc(clusters(families, feeds), func(c *cluster) bool {
		return !slices.ContainsFunc(c.families, func(f extract.Family) bool { return wanted[f.Name] && v.verdicts[f.Name] == nil })
	}), err
}

// choose returns the mapped families that the options name, and for a repair those that are owed.
func (v *verifier) choose(families []extract.Family, feeds map[change.TableName][]*feed) (map[change.TableName]bool, error) {
	wanted := map[change.TableName]bool{}
	for _, pattern := range v.Tables {
		found := false
		for name, its := range feeds {
			if pattern.Match(name, v.Site.Source.DefaultSchema) || slices.ContainsFunc(its, func(f *feed) bool { return pattern.Match(f.live.Name, v.Site.Source.DefaultSchema) }) {
				wanted[name], found = true, true
			}
		}
		if !found && len(v.verdicts) == 0 {
			return nil, hopeless{fmt.Errorf("%s matches no table that REPLICAT %s takes from the source. Name tables as the source does", pattern, v.Site.Group)}
		}
	}
	if v.strays = nil; v.Repair {
		for _, name := range v.basis.owed {
			if wanted[name] = true; feeds[name] == nil {
				v.strays = append(v.strays, name)
			}
		}
	}
	for _, f := range families {
		wanted[f.Name] = wanted[f.Name] || len(v.Tables) == 0 || len(v.strays) > 0
	}
	return wanted, nil
}

func (c Capture) metByName() (map[change.TableName]*change.Table, error) {
	if c.Met == nil {
		return nil, nil
	}
	tables, err := c.Met()
	met := map[change.TableName]*change.Table{}
	for _, t := range tables {
		met[t.Name] = t
	}
	return met, err
}

// checkBasis fails if the backlog that Replicat has applied since the plan shows one of its tables otherwise.
func (v *verifier) checkBasis(families []extract.Family) error {
	met, err := v.Capture.metByName()
	if err != nil {
		return err
	}
	for _, f := range families {
		for _, live := range f.Tables {
			then, now := &origin{live: live}, &origin{live: live}
			if !then.infer(v.basis.met[live.Name]).Equal(now.infer(met[live.Name])) || then.omission != now.omission {
				return retry.Transient(fmt.Errorf("the trail has shown another definition of table %s", live.Name))
			}
		}
	}
	return nil
}

// trace works out what the trail has of each table.
func (v *verifier) trace(families []extract.Family) (origins []*origin, err error) {
	for _, f := range families {
		for _, live := range f.Tables {
			o := &origin{live: live, carried: forLoad(live)}
			shape, err := v.Capture.Rules.ShapeOf(v.Site.Source.DefaultSchema, live.Name, f.Name)
			if v.Capture.Met != nil {
				shape = o.infer(v.basis.met[live.Name])
			}
			if err == nil && !shape.Plain() {
				o.capture, err = transform.CompileTable(shape, o.carried, v.Capture.Site)
			}
			if err != nil {
				return nil, fmt.Errorf("the TABLE statement for %s: %w", live.Name, err)
			}
			if o.capture != nil {
				o.carried, o.omission = o.capture.Table(), o.capture.Unforeseeable()
			}
			origins = append(origins, o)
		}
	}
	return origins, nil
}

// forLoad keeps rules from asking for whole before images, or a cascade's tables, of which a snapshot's rows have no need.
func forLoad(table *change.Table) *change.Table {
	loaded := *table
	loaded.FullBefore, loaded.Cascades = true, nil
	return &loaded
}

// infer returns the shape that makes the live table into one that the trail has shown.
func (o *origin) infer(met *change.Table) (shape mapping.Shape) {
	switch {
	case met == nil:
		o.omission = "the trail has not shown this table as it is now, and the TABLE statements before it are not known here. " +
			"To have it shown, change a row of " + o.live.Name.String() + " on the source"
		return shape
	case met.Partial:
		o.omission = "a TABLE statement that is not known here holds back some of its rows"
		return shape
	}
	for _, c := range o.live.Columns {
		i := slices.IndexFunc(met.Columns, func(m change.Column) bool { return m.Name == c.Name })
		if i < 0 {
			o.unknown = append(o.unknown, c.Name)
			continue
		}
		name := mapping.ColumnName{Name: c.Name, Quoted: true}
		if shape.Columns = append(shape.Columns, name); slices.Contains(met.Key, i) {
			shape.Key = append(shape.Key, name)
		}
	}
	if len(o.unknown) == 0 && slices.Equal(met.Key, o.live.Key) {
		return mapping.Shape{}
	}
	return shape
}

// clusters joins the families that feed the same table.
func clusters(families []extract.Family, feeds map[change.TableName][]*feed) (all []*cluster) {
	byTarget := map[change.TableName]*cluster{}
	for _, f := range families {
		c := &cluster{families: []extract.Family{f}, feeds: feeds[f.Name]}
		for _, fed := range feeds[f.Name] {
			if other := byTarget[fed.named.Family()]; other != nil {
				c.families, c.feeds = append(c.families, other.families...), append(c.feeds, other.feeds...)
				*other = cluster{}
			}
		}
		for _, fed := range c.feeds {
			byTarget[fed.named.Family()] = c
		}
		all = append(all, c)
	}
	return slices.DeleteFunc(all, func(c *cluster) bool { return len(c.feeds) == 0 })
}

// divide shares the clusters among lanes of about equal size, largest first.
func divide(all []*cluster) (lanes [][]extract.Family, clusterOf map[change.TableName]*cluster) {
	lanes, clusterOf = make([][]extract.Family, min(mostLanes, len(all))), map[change.TableName]*cluster{}
	sizes := make([]int64, len(lanes))
	slices.SortStableFunc(all, func(a, b *cluster) int { return cmp.Compare(b.bytes(), a.bytes()) })
	for _, c := range all {
		lightest := slices.Index(sizes, slices.Min(sizes))
		lanes[lightest], sizes[lightest] = append(lanes[lightest], c.families...), sizes[lightest]+c.bytes()
		for _, f := range c.families {
			clusterOf[f.Name] = c
		}
	}
	return lanes, clusterOf
}
