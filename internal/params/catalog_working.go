package params

const managerHasNoLogin = "Manager connects to no database."

// working is the parameters that do what they say.
var working = []parameter{
	{names: "EXTRACT", in: inExtract, usage: "group", read: readGroup,
		text: "Names the group that the file is for. A one-off load may leave it out."},
	{names: "REPLICAT", in: inReplicat, usage: "group", read: readGroup,
		text: "Names the group that the file is for. A one-off load may leave it out."},

	{names: "USERIDALIAS", in: inGroups, usage: "alias [DOMAIN domain]", read: readLogin, options: loginOptions, private: true,
		idleIn: inManager, idleText: managerHasNoLogin,
		text: "Connects with a login from the credential store."},
	{names: "SOURCEDB", in: inExtract, usage: "database [, USERIDALIAS alias | USERID user, PASSWORD password]", read: readLogin, options: loginOptions, private: true,
		idleIn: inManager, idleText: managerHasNoLogin,
		text: "Says where the source is: a URL, database@host:port, an entry of odbc.ini, or a database's name."},
	{names: "TARGETDB", in: inReplicat, usage: "database [, USERIDALIAS alias | USERID user, PASSWORD password]", read: readLogin, options: loginOptions, private: true,
		idleIn: inManager, idleText: managerHasNoLogin,
		text: "Says where the target is, in the same ways as SOURCEDB."},
	{names: "USERID", in: inGroups, usage: "user [, PASSWORD password]", read: readLogin, options: loginOptions, private: true,
		idleIn: inManager, idleText: managerHasNoLogin,
		text: "Connects as a user, given as a name, user@host:port/database or a URL."},
	{names: "PASSWORD", in: inGroups, usage: "password", read: readLogin, options: loginOptions, private: true,
		idleIn: inManager, idleText: managerHasNoLogin,
		text: "Gives the user's password. Put it in quotes if it has a space or a comma, or ends in a semicolon. USERIDALIAS keeps it out of the file."},
	{names: "DBOPTIONS", in: inGroups, usage: "option [, option ...]", read: readDatabaseOptions, options: databaseOptions,
		text: "Sets options of the connection, and of parallel apply."},
	{names: "SETENV", in: inGroups, usage: "(NAME = value)", read: readSetenv, private: true,
		text: "Sets an environment variable for making the connection, such as ODBCINI. The value may be in quotes. " +
			"Variables for a vendor's client library, such as ORACLE_SID and NLS_LANG, draw a warning."},
	{names: "GETENV", in: inGroups, usage: "(NAME)", read: readGetenv,
		text: "Shows an environment variable in the report, unless its name suggests a secret."},

	{names: "EXTTRAIL", in: inGroups, usage: "path", read: readTrail, options: trailOptions,
		text: "Names the trail that an Extract writes, as ADD EXTTRAIL did: a directory and a prefix of one or two characters. " +
			"A Replicat reads it only with SPECIALRUN."},
	{names: "TABLE", in: inExtract, usage: "pattern [, clause ...];", read: readTable, options: optionsOf(tableClauses), clauses: tableClauses, semicolon: true,
		text: "Captures the tables that match."},
	{names: "TABLEEXCLUDE", in: inExtract, usage: "pattern", read: readTableExclude,
		text: "Leaves out the tables that match, wherever it stands in the file."},
	{names: "MAP", in: inReplicat, usage: "pattern, TARGET name [, clause ...];", read: readMap, options: optionsOf(mapClauses), clauses: mapClauses, semicolon: true,
		text: "Applies the changes of the tables that match to the target table. A * in the target stands for the source's schema or table name."},
	{names: "MAPEXCLUDE", in: inReplicat, usage: "pattern", read: readMapExclude,
		text: "Leaves out the source tables that match, wherever it stands in the file."},

	{names: "INITIALLOAD", in: inExtract, read: func(s *statement) { s.file.Extract.InitialLoad = true },
		text: "Copies a table's rows when the group first captures it, and then streams its changes. This parameter is Strait's own."},
	{names: "CREATETABLES", in: inReplicat, read: func(s *statement) { s.file.Replicat.CreateTables = true },
		text: "Creates the tables that the target lacks. This parameter is Strait's own."},
	{names: "SOURCEISTABLE", in: inExtract, read: readTask,
		text: "Makes the Extract a one-off load, which copies its tables to EXTFILE and stops."},
	{names: "SPECIALRUN", in: inReplicat, read: readTask,
		text: "Makes the Replicat a one-off load, which applies EXTFILE and stops."},
	{names: "END", in: inReplicat, usage: "RUNTIME", read: readEnd,
		text: "With SPECIALRUN, stops at the end of the load. Any other use is refused."},
	{names: "EXTFILE", in: inGroups, usage: "path [, MEGABYTES n] [, PURGE | APPEND]", read: readTrail, options: fileOptions,
		text: "Names the files of a one-off load. It needs SOURCEISTABLE or SPECIALRUN in the same file."},
	{names: "INITIALLOADOPTIONS", in: inExtract, usage: "USESNAPSHOT", read: readOptions, options: []option{{names: "USESNAPSHOT"}},
		text: "Reads a load from one snapshot, at a known position in the log. This is always so."},

	{names: "UNFITVALUE", in: inReplicat, usage: "case, {NULL | VALUE 'text' | ROUND | STRIP | ABEND} [, TABLE pattern [, COLUMN name]]", read: readUnfitValue, options: unfitOptions,
		text: "Says what to do with a value that the target cannot hold, which otherwise stops Replicat. " +
			"The cases are ZERODATE, NUL, NONFINITE, RANGE, PRECISION, CHARACTER and LABEL. ROUND is for PRECISION, and STRIP for NUL and CHARACTER. " +
			"The most specific rule wins. This parameter is Strait's own."},
	{names: "REPORTCOUNT", in: inGroups, usage: "[EVERY] n {RECORDS | SECONDS | MINUTES | HOURS} [, RATE]", read: readReportCount, options: []option{{names: "RATE"}},
		text: "Writes the count of records to the report at this interval, and with RATE the records per second."},

	{names: "PORT", in: inManager, usage: "n", read: readPort,
		text: "Sets Manager's port, by custom 7809."},
	{names: "AUTOSTART", in: inManager, usage: "{EXTRACT | REPLICAT | ER} groups", read: readAutoStart,
		text: "Starts the groups when Manager starts. ER stands for both kinds, and the name may have wildcards."},
	{names: "AUTORESTART", in: inManager, usage: "{EXTRACT | REPLICAT | ER} groups [, option ...]", read: readAutoRestart, options: restartOptions,
		text: "Restarts the groups when they abend, but never after STOP."},
	{names: "PURGEOLDEXTRACTS", in: inManager, usage: "trail [, option ...]", read: readPurge, options: purgeOptions,
		text: "Deletes the trail files that no reader needs. The trail's prefix may have wildcards, as in ./dirdat/*."},
	{names: "CHECKMINUTES", in: inManager, usage: "n", read: func(s *statement) { s.file.Manager.PurgeEvery = s.duration(s.name(), 1) },
		text: "Sets how often Manager looks for files to purge."},
	{names: "LAGREPORTSECONDS LAGREPORTMINUTES LAGREPORTHOURS", in: inManager, usage: "n", read: readLag,
		text: "Sets how often Manager checks the groups' lag."},
	{names: "LAGINFOSECONDS LAGINFOMINUTES LAGINFOHOURS", in: inManager, usage: "n", read: readLag,
		text: "Logs lag above this as information. With 0, every check is logged."},
	{names: "LAGCRITICALSECONDS LAGCRITICALMINUTES LAGCRITICALHOURS", in: inManager, usage: "n", read: readLag,
		text: "Logs lag above this as a warning."},

	{names: "CHECKPOINTTABLE", in: inGlobals, usage: "name", read: readCheckpointTable,
		text: "Sets the default checkpoint table for ADD REPLICAT."},
	{names: "TRAIL_SEQLEN_6D TRAIL_SEQLEN_9D", in: inGlobals, read: func(s *statement) { s.file.Globals.SixDigits = s.head.is("TRAIL_SEQLEN_6D") },
		text: "Gives the files of new trails six digits, or nine, which is the default."},

	// These are carried out while the file is read.
	{names: "MACRO", in: inAll, usage: "#name [PARAMS (#a, #b)] BEGIN text END;",
		text: "Defines text that #name(x, y) then stands for. Put braces around a value that has commas. Parameters are not replaced inside quotes."},
	{names: "INCLUDE OBEY", in: inAll, usage: "path",
		text: "Reads another file at this point. A relative path is tried from the home, from this file's directory, and from dirprm."},
	{names: "COMMENT", in: inAll, usage: "text",
		text: "At the start of a line, makes the line a comment."},
}
