package verify

import (
	"context"
	"fmt"
	"slices"

	"strait/internal/change"
)

// readThroughRoot makes the root of the feed's partition tree the relation that it is compared with.
func (f *feed) readThroughRoot() {
	f.Place, f.Held = f.Root, new(*f.Held)
	f.Held.Name, f.Held.Partition = f.Root, nil
}

// wholeTrees returns the feeds of each of the target's partition trees that takes all of some family's partitions in its own.
func wholeTrees(bound []*feed) (trees [][]*feed) {
	byRoot := map[change.TableName][]*feed{}
	for _, f := range bound {
		byRoot[f.Root] = append(byRoot[f.Root], f)
	}
	for root, feeds := range byRoot {
		leaves, whole := map[change.TableName]map[change.TableName]bool{}, false
		for _, f := range feeds {
			if family := f.live.Family(); f.named.Partition != nil && f.named.Family() == root {
				if leaves[family] == nil {
					leaves[family] = map[change.TableName]bool{}
				}
				leaves[family][f.live.Name] = true
				whole = whole || len(leaves[family]) >= f.named.Partition.Leaves
			}
		}
		if whole && !slices.ContainsFunc(feeds, func(f *feed) bool { return f.Place == root }) {
			trees = append(trees, feeds)
		}
	}
	return trees
}

// coverTree sees to the target's partitions that none of a tree's feeds goes to. They are read with the rest
// through the root, unless their rows may be another's or one reading cannot serve all feeds. Then they are named.
func (l *lane) coverTree(ctx context.Context, feeds []*feed) error {
	root := feeds[0].Root
	var places []change.TableName
	for _, f := range feeds {
		places = append(places, f.Place)
	}
	rest, err := l.target.Unreached(ctx, root, places)
	if err != nil {
		return fmt.Errorf("list its partitions on the target: %w", err)
	}
	var leaves []string
	apart := slices.ContainsFunc(feeds, func(f *feed) bool { return f.layout() != feeds[0].layout() })
	for _, b := range rest {
		if apart = apart || b.LoadedByAnother || b.Table != root && l.basis.fed[b.Table]; b.Leaf && !l.basis.fed[b.Table] {
			leaves = append(leaves, b.Table.String())
		}
	}
	if apart {
		feeds[0].unreached = leaves
	} else if len(leaves) > 0 {
		for _, f := range feeds {
			f.readThroughRoot()
		}
	}
	return nil
}
