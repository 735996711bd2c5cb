package logdump

import (
	"bytes"
	"encoding/json"

	"strait/internal/change"
	"strait/internal/trail"
)

// An ioType is the kind of a record as Logdump's users know it.
type ioType uint8

// Those below 200 have GoldenGate's numbers, and the rest are Strait's own.
const (
	ioDelete          ioType = 3
	ioInsert          ioType = 5
	ioFieldComp       ioType = 15 // an update with no row before
	ioTruncate        ioType = 100
	ioUnifiedUpdate   ioType = 134 // an update with both rows
	ioUnifiedPKUpdate ioType = 135 // one that changes the key
	ioDDL             ioType = 160
	ioMetadata        ioType = 170
	ioMarker          ioType = 200
	ioAbandon         ioType = 201
	ioCreateTable     ioType = 202
	ioLoadBegin       ioType = 203
	ioLoadEnd         ioType = 204
	ioLoadDone        ioType = 205
	ioSequences       ioType = 206
)

var ioTypeNames = map[ioType]string{
	ioDelete: "Delete", ioInsert: "Insert", ioFieldComp: "FieldComp", ioTruncate: "Truncate",
	ioUnifiedUpdate: "GGSUnifiedUpdate", ioUnifiedPKUpdate: "GGSUnifiedPKUpdate", ioMetadata: "Metadata",
	ioMarker: "Marker", ioAbandon: "Abandon", ioCreateTable: "CreateTable",
	ioLoadBegin: "LoadBegin", ioLoadEnd: "LoadEnd", ioLoadDone: "LoadDone", ioDDL: "DDL", ioSequences: "Sequences",
}

func (t ioType) String() string { return ioTypeNames[t] }

var ioTypeOfOp = map[change.Op]ioType{
	change.OpInsert: ioInsert, change.OpUpdate: ioFieldComp, change.OpDelete: ioDelete, change.OpTruncate: ioTruncate,
	change.OpMarker: ioMarker, change.OpAbandon: ioAbandon, change.OpCreate: ioCreateTable,
	change.OpLoadBegin: ioLoadBegin, change.OpLoadEnd: ioLoadEnd, change.OpLoadDone: ioLoadDone,
	change.OpAlter: ioDDL, change.OpSequences: ioSequences,
}

// ioTypeOf is 0 for a frame that is neither a record nor a table's definition.
func ioTypeOf(f *trail.Frame) ioType {
	switch {
	case f.Kind == trail.TableFrame:
		return ioMetadata
	case f.Op != change.OpUpdate || len(f.Before) == 0:
		return ioTypeOfOp[f.Op]
	case bytes.Equal(f.Before.AppendKey(nil, f.Table.Key), f.After.Over(f.Before).AppendKey(nil, f.Table.Key)):
		return ioUnifiedUpdate
	}
	return ioUnifiedPKUpdate
}

// A transInd is a record's place in its transaction.
type transInd uint8

const (
	firstRecord transInd = iota
	middleRecord
	lastRecord
	onlyRecord
)

func transIndOf(f *trail.Frame) transInd {
	switch {
	case f.First && f.Last || f.Kind != trail.RecordFrame:
		return onlyRecord
	case f.First:
		return firstRecord
	case f.Last:
		return lastRecord
	}
	return middleRecord
}

// tableOf returns the name of a frame's table, if it has one that is known.
func tableOf(f *trail.Frame) (name change.TableName, known bool) {
	if f.Op == change.OpCreate {
		var blueprint change.Blueprint
		err := json.Unmarshal(f.Attrs.Get(change.AttrBody), &blueprint)
		return blueprint.Table, err == nil
	}
	if f.Op == change.OpAlter {
		if a, err := f.Alteration(); err == nil {
			return a.Table, true
		}
	}
	if f.Table == nil || f.Undefined != nil {
		return name, false
	}
	return f.Table.Name, true
}

// A userToken is a named value that Extract attached to a record.
type userToken struct{ name, value []byte }

func userTokensOf(f *trail.Frame) (tokens []userToken) {
	for tag, data := range f.Attrs.All() {
		if tag == change.AttrUserToken {
			name, value, _ := bytes.Cut(data, []byte{0})
			tokens = append(tokens, userToken{name, value})
		}
	}
	return tokens
}
