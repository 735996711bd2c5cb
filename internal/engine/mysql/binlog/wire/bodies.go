package wire

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"strait/internal/change"
	"strait/internal/engine/mysql/binlog/position"
	"strait/internal/engine/mysql/binlog/scan"
)

// An Opening is the event that starts each transaction or lone statement.
type Opening struct {
	GTID position.GTID // zero if Anonymous
	// Anonymous is set on MySQL without GTIDs.
	Anonymous bool
	Time      change.Timestamp
	// MariaDB says here what MySQL says with BEGIN and XA START.
	Begins, XA bool
	// Undecided marks the start, or the rollback, of an ALTER that MariaDB logs in two phases.
	Undecided bool
}

// A Parser reads the events that need memory between them. The zero value is ready.
type Parser struct {
	id          [16]byte
	tag, source string
	inflater    scan.Inflater
	text        []byte
}

// Opening reads any of the four kinds of GTID event.
func (p *Parser) Opening(e *Event) (Opening, error) {
	c := scan.Over(e.Body)
	o := Opening{Time: change.Timestamp(e.Seconds) * 1e6, Anonymous: e.Type == AnonymousGTID}
	var id [16]byte
	var tag []byte
	switch e.Type {
	case DomainGTID:
		o.readDomain(&c, e.ServerID)
		return o, c.Err()
	case TaggedGTID:
		tag = o.readTagged(&c, &id)
	default:
		const logicalClock, timeSize = 17, 7
		c.Byte()
		copy(id[:], c.Bytes(len(id)))
		if o.GTID.Number = c.Uint(8); len(c.Rest()) >= logicalClock+timeSize {
			c.Bytes(logicalClock)
			o.Time = change.Timestamp(c.Uint(timeSize) &^ (1 << 55))
		}
	}
	if !o.Anonymous {
		if p.source == "" || id != p.id || string(tag) != p.tag {
			p.id, p.tag, p.source = id, string(tag), position.SourceName(id, strings.ToLower(string(tag)))
		}
		if o.GTID.Source = p.source; int64(o.GTID.Number) <= 0 {
			c.Fail()
		}
	}
	return o, c.Err()
}

func (o *Opening) readDomain(c *scan.Cursor, server uint32) {
	const standalone, hasCommitID, preparesXA, completesXA = 1, 2, 64, 128
	const startsAlter, rollsBackAlter = 2, 8
	o.GTID = position.GTID{Number: c.Uint(8), Domain: uint32(c.Uint(4)), Server: server}
	flags := c.Byte()
	o.Begins, o.XA = flags&standalone == 0, flags&preparesXA != 0
	if flags&hasCommitID != 0 {
		c.Bytes(8)
	}
	if flags&(preparesXA|completesXA) != 0 {
		c.Bytes(4)
		c.Bytes(c.Byte() + c.Byte())
	}
	o.Undecided = c.More() && c.Byte()&(startsAlter|rollsBackAlter) != 0
}

// readTagged reads MySQL's newer serialization, in which each field follows its number.
func (o *Opening) readTagged(c *scan.Cursor, id *[16]byte) (tag []byte) {
	const fieldID, fieldNumber, fieldTag, fieldTime = 1, 2, 3, 6
	for range 3 { // the version, the size and the last field that must be understood
		varint(c)
	}
	for c.More() {
		switch varint(c) {
		case fieldID:
			for i := range id {
				id[i] = byte(varint(c))
			}
		case fieldNumber:
			o.GTID.Number = varint(c) >> 1 // the lowest bit is the sign
		case fieldTag:
			tag = c.Bytes(int(varint(c)))
		case fieldTime:
			o.Time = change.Timestamp(varint(c))
			return tag
		default:
			varint(c)
		}
	}
	return tag
}

// varint reads a number whose lowest bits count its further bytes in unary.
func varint(c *scan.Cursor) uint64 {
	first := c.Uint(1)
	further := bits.TrailingZeros8(^uint8(first))
	if further == 8 {
		return c.Uint(8)
	}
	return (c.Uint(further)<<8 | first) >> (further + 1)
}

// A Statement is SQL text with what its meaning depends on. It borrows its memory.
type Statement struct {
	Database, Text []byte
	SQLMode        uint64
	Collation      uint64 // the number of one of the client's character set
	Failed         bool   // it was logged although it ended in an error

	// The rest matter only to DDL. Zone and the microseconds of the start are logged if they were used.
	Zone                              []byte
	Microseconds                      uint64
	Exact                             bool
	ServerCollation, UTF8MB4Collation uint64
	// ImplicitTimestamps is MySQL's word on explicit_defaults_for_timestamp. MariaDB's is among the Flags.
	ImplicitTimestamps bool
	Flags              uint64
}

// Statement reads a Query, a CompressedQuery or an ExecuteLoad.
func (p *Parser) Statement(e *Event) (s Statement, err error) {
	c := scan.Over(e.Body)
	c.Bytes(8) // the connection and the duration
	nameSize, errorNumber, settingsSize := c.Byte(), c.Uint(2), int(c.Uint(2))
	if e.Type == ExecuteLoad {
		c.Bytes(13)
	}
	s.readSettings(scan.Over(c.Bytes(settingsSize)))
	s.Database, s.Failed = c.Bytes(nameSize), errorNumber != 0
	c.Byte()
	if s.Text = c.Rest(); e.Type == CompressedQuery {
		p.text, err = p.inflater.Append(scan.Reuse(p.text), s.Text)
		s.Text = p.text
		return s, err
	}
	return s, c.Err()
}

// readSettings stops at one whose size it does not know. All that matter come before those.
func (s *Statement) readSettings(c scan.Cursor) {
	const (
		flags, sqlMode, autoIncrement, charsets, zone, catalog, timeNames, databaseCharset = 0, 1, 3, 4, 5, 6, 7, 8
		updatedTables, written, invoker, databases, microseconds                           = 9, 10, 11, 12, 13
		explicitDefaults, xid, utf8mb4Default, mariaDBMicroseconds                         = 16, 17, 18, 128
		tooManyDatabases                                                                   = 254
	)
	for c.More() {
		switch c.Byte() {
		case flags:
			s.Flags = c.Uint(4)
		case sqlMode:
			s.SQLMode = c.Uint(8)
		case charsets:
			s.Collation, _, s.ServerCollation = c.Uint(2), c.Uint(2), c.Uint(2)
		case zone:
			s.Zone = c.Bytes(c.Byte())
		case microseconds, mariaDBMicroseconds:
			s.Microseconds, s.Exact = c.Uint(3), true
		case explicitDefaults:
			s.ImplicitTimestamps = c.Byte() == 0
		case utf8mb4Default:
			s.UTF8MB4Collation = c.Uint(2)
		case timeNames, databaseCharset:
			c.Bytes(2)
		case autoIncrement, written:
			c.Bytes(4)
		case updatedTables, xid:
			c.Bytes(8)
		case invoker:
			c.Bytes(c.Byte())
			fallthrough
		case catalog:
			c.Bytes(c.Byte())
		case databases:
			for names := c.Byte(); names > 0 && names != tooManyDatabases && c.More(); {
				if c.Byte() == 0 {
					names--
				}
			}
		default:
			return
		}
	}
}

// Prepared reads an XAPrepare. The id is spelt as logged statements spell it.
func Prepared(e *Event) (id string, onePhase bool, err error) {
	c := scan.Over(e.Body)
	onePhase = c.Byte() != 0
	format, globalSize, branchSize := c.Uint(4), int(c.Uint(4)), int(c.Uint(4))
	global, branch := c.Bytes(globalSize), c.Bytes(branchSize)
	return fmt.Sprintf("x'%x',x'%x',%d", global, branch, format), onePhase, c.Err()
}

// NextFile reads a Rotate.
func NextFile(e *Event) (position.Position, error) {
	c := scan.Over(e.Body)
	offset := c.Uint(8)
	return position.At(string(c.Rest()), offset), c.Err()
}

// Previous reads a PreviousGTIDs: all that the server had logged or purged before this file.
func Previous(e *Event) (*position.GTIDs, error) {
	set, err := mysql.DecodeMysqlGTIDSet(e.Body)
	if err != nil {
		return nil, scan.ErrMalformed
	}
	return position.ParseGTIDs(set.String())
}
