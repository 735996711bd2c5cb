// Package value turns columns, as the binary log stores them, into the forms that
// trails carry. A load uses the formatters in this file, so that both agree.
//
// Every other type is carried as a SELECT gives it with character_set_results
// binary, time_zone +00:00 and an empty sql_mode, except that numbers have no
// ZEROFILL padding, YEAR 0000 is 0, and ENUM and SET labels are Column.Labels.
package value

import (
	"strconv"

	"strait/internal/engine/mysql/binlog/scan"
	"strait/internal/engine/mysql/dialect"
)

// AppendFloat appends a DOUBLE, or a FLOAT that has been widened to one.
func AppendFloat(dst []byte, f float64) []byte { return strconv.AppendFloat(dst, f, 'g', -1, 64) }

// AppendBits appends a BIT(width), given as the server's big-endian bytes.
func AppendBits(dst, stored []byte, width int) []byte {
	bits := scan.BigEndian(stored)
	for i := width - 1; i >= 0; i-- {
		dst = append(dst, '0'+byte(bits>>i&1))
	}
	return dst
}

// AppendEnum appends the label of an ENUM's index (column+0). It reports false if there is none.
func AppendEnum(dst []byte, index uint64, labels []string) ([]byte, bool) {
	switch {
	case index == 0:
		return append(dst, dialect.EnumError...), true
	case index > uint64(len(labels)):
		return dst, false
	}
	return append(dst, labels[index-1]...), true
}

// AppendSet appends the labels of a SET's bits (CAST(column AS UNSIGNED)). It reports
// false if a bit has none. Unlike the server, it puts a comma after an empty first label.
func AppendSet(dst []byte, bits uint64, labels []string) ([]byte, bool) {
	for _, label := range labels {
		if bits&1 != 0 {
			if dst = append(dst, label...); bits > 1 {
				dst = append(dst, ',')
			}
		}
		bits >>= 1
	}
	return dst, bits == 0
}
