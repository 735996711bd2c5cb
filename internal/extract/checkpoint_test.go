package extract

import (
	"slices"
	"testing"

	"strait/internal/change"
)

func TestAnUnfinishedParentTakesItsChildrenBackIntoTheLoad(t *testing.T) {
	parent, child, other := change.TableName{Name: "parent"}, change.TableName{Name: "child"}, change.TableName{Name: "other"}
	family := func(name change.TableName, cascades ...change.ForeignKey) Family {
		return Family{Name: name, Tables: []*change.Table{{Name: name, Cascades: cascades}}}
	}
	c := Roster{Tables: []change.TableName{child, other, parent}, Load: &Load{Tables: []change.TableName{parent}, Rows: true}}
	c.adopt([]Family{family(child), family(other), family(parent, change.ForeignKey{Parent: parent, Child: child, OnDelete: change.Cascade})}, true)
	if want := []change.TableName{parent, child}; !slices.Equal(c.Load.Tables, want) {
		t.Errorf("the load has %v, want %v", c.Load.Tables, want)
	}
}
