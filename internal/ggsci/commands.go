package ggsci

import "slices"

const (
	byTimeOnly = "an Extract is positioned with BEGIN. To start applying at a CSN, use START REPLICAT with ATCSN"
	oracleOnly = "has no effect, as it concerns only an Oracle database"
	noThreads  = "has no effect: Replicat shares out the work by itself. MAX_APPLY_PARALLELISM in its parameter file limits the workers"
)

// commands returns the table, in the order of HELP.
func commands() []command {
	return slices.Concat(sessionCommands(), databaseCommands(), heartbeatCommands(), keyCommands(), setupCommands(), runCommands(), pairCommands(), sqlCommands(), refusedCommands())
}

func sessionCommands() []command {
	type s = interpreter
	return []command{
		{name: "HELP", takes: topic, run: (*s).help, summary: "Lists the commands, or explains a command or a parameter. HELP PARAMETERS lists those."},
		{name: "CREATE SUBDIRS", run: (*s).createSubdirs, audited: true, summary: "Creates the home. Any command that changes something does so too."},
		{name: "EDIT PARAMS", takes: fileName, run: (*s).editParams, audited: true,
			summary: "Opens the parameter file of a group, MGR or ./GLOBALS in $VISUAL, $EDITOR or vi, and then checks it."},
		{name: "VIEW PARAMS", takes: fileName, run: (*s).viewParams, summary: "Shows a parameter file, without its passwords."},
		{name: "VIEW REPORT", takes: fileName, run: (*s).viewReport, summary: "Shows the report of a group or MGR."},
		{name: "VIEW GGSEVT", run: (*s).viewEvents, summary: "Shows ggserr.log."},
		{name: "OBEY", takes: "file", run: (*s).obey, summary: "Runs the commands in a file, which is looked for in the home and then in the working directory."},
		{name: "ALLOWNESTED", run: (*s).setNesting, summary: "Lets an OBEY file run another, up to 16 deep."},
		{name: "NOALLOWNESTED", run: (*s).setNesting, summary: "Forbids that again."},
		{name: "SHELL", takes: "command", run: (*s).shell, audited: true, summary: "Runs the rest of the line with /bin/sh, in the home."},
		{name: "HISTORY", takes: "[n]", run: (*s).showHistory, summary: "Lists the last 10 commands, or the last n."},
		{name: "!", takes: "[n|-n|text]", run: (*s).refuseRecall, summary: "Repeats the last command, number n, the nth from last, or the last that begins with the text."},
		{name: "VERSIONS", run: (*s).versions, summary: "Shows the versions of Strait, the system and, after DBLOGIN, the database."},
		{name: "EXIT", run: (*s).exit, summary: "Leaves GGSCI. Manager and the groups go on running."},
	}
}

func databaseCommands() []command {
	type s = interpreter
	domain, password := option{name: "DOMAIN", takes: "domain"}, option{name: "PASSWORD", takes: "password"}
	alias := option{name: "ALIAS", takes: "alias"}
	logging := slices.Concat(flags("ALLCOLS"), alike(option{implied: true}, "KEYCOLSONLY"),
		alike(option{note: oracleOnly}, "SCHEDULINGCOLS", "NOSCHEDULINGCOLS", "PREPARECSN"),
		refused("the log carries a row's key or all its columns. Use ALLCOLS", "COLS", "NOKEY"))
	return []command{
		{name: "ADD CREDENTIALSTORE", run: (*s).addStore, audited: true, summary: "Creates an empty credential store."},
		{name: "ALTER CREDENTIALSTORE ADD USER", takes: "user", options: []option{password, alias, domain}, run: (*s).putCredential, audited: true, secret: true,
			summary: "Stores a login, encrypted. The user is a name, user@host:port/database or a URL. A terminal asks for a missing password."},
		{name: "ALTER CREDENTIALSTORE REPLACE USER", takes: "user", options: []option{password, alias, domain}, run: (*s).putCredential, audited: true, secret: true,
			summary: "Changes a stored login. A running group uses it when it next connects."},
		{name: "ALTER CREDENTIALSTORE DELETE USER", takes: "user", options: []option{alias, domain}, run: (*s).deleteCredential, audited: true, secret: true,
			summary: "Removes a stored login."},
		{name: "INFO CREDENTIALSTORE", options: []option{domain}, run: (*s).infoStore, summary: "Lists the aliases and their users."},
		{name: "DELETE CREDENTIALSTORE", run: (*s).deleteStore, audited: true, summary: "Removes the store."},
		{name: "DBLOGIN", run: (*s).dbLogin, secret: true,
			options: slices.Concat([]option{{name: "USERIDALIAS", takes: "alias"}, domain, {name: "SOURCEDB", takes: "database"},
				{name: "TARGETDB", takes: "database"}, {name: "USERID", takes: "user"}, password},
				alike(option{note: oracleOnly}, "SYSDBA"),
				refused("keep the password in the credential store, and use USERIDALIAS", "ENCRYPTKEY", "BLOWFISH", "AES128", "AES192", "AES256")),
			summary: "Logs in, for the commands that need a database. One that fails ends the earlier login."},
		{name: "LIST TABLES", takes: "[tables]", run: (*s).listTables, summary: "Lists the tables that match."},
		{name: "ADD TRANDATA", takes: "tables", options: logging, run: (*s).trandata, audited: true,
			summary: "Makes the log carry each old row's key; or all its columns, with ALLCOLS or if there is no key."},
		{name: "INFO TRANDATA", takes: "tables", run: (*s).trandata, summary: "Shows what the log carries for each table."},
		{name: "DELETE TRANDATA", takes: "tables", options: alike(option{implied: true}, "ALLCOLS"), run: (*s).trandata, audited: true, summary: "Returns tables to the database's default."},
		{name: "ADD SCHEMATRANDATA", takes: "schema", options: logging, run: (*s).trandata, audited: true, summary: "ADD TRANDATA for the tables now in a schema."},
		{name: "INFO SCHEMATRANDATA", takes: "schema", run: (*s).trandata, summary: "INFO TRANDATA for a schema."},
		{name: "DELETE SCHEMATRANDATA", takes: "schema", options: alike(option{implied: true}, "ALLCOLS"), run: (*s).trandata, audited: true, summary: "DELETE TRANDATA for a schema."},
		{name: "ADD CHECKPOINTTABLE", takes: "[table]", run: (*s).addCheckpointTable, audited: true,
			summary: "Creates a checkpoint table: by default the one in GLOBALS, else Strait's own. A Replicat does so by itself."},
		{name: "INFO CHECKPOINTTABLE", takes: "[table]", run: (*s).infoCheckpointTable, summary: "Shows the checkpoints in it."},
		{name: "DELETE CHECKPOINTTABLE", takes: "[table]", run: (*s).deleteCheckpointTable, audited: true, summary: "Drops it. One that holds checkpoints needs a closing !."},
	}
}

func setupCommands() []command {
	type s = interpreter
	begin, trail := option{name: "BEGIN", takes: moment}, option{name: "EXTTRAIL", takes: "trail"}
	place := []option{trail, {name: "EXTSEQNO", takes: number}, {name: "EXTRBA", takes: number}, begin}
	source := option{name: "EXTTRAILSOURCE", takes: "trail"}
	megabytes, writer := option{name: "MEGABYTES", takes: number}, option{name: "EXTRACT", takes: oneGroup}
	anyGroup := slices.Concat([]option{{name: "DESC", takes: "text", note: "is not kept; put a comment in the parameter file"}},
		refused("a group's files are dirprm/GROUP.prm and dirrpt/GROUP.rpt. INCLUDE can bring in a file from elsewhere", "PARAMS", "REPORT"))
	capture := slices.Concat(alike(option{implied: true}, "TRANLOG", "VAM"),
		[]option{{name: "INTEGRATED", note: oracleOnly}, {name: "THREADS", takes: number, note: oracleOnly}},
		refused("a Pump sends a trail. Use EXTTRAILSOURCE, and INITIALLOAD in the Extract that captures", "EXTFILESOURCE"),
		refused("the sending host always makes the connection. Add a Pump there, with RMTHOST in its parameter file", "PASSIVE", "RMTHOST"), refused(byTimeOnly, "SCN", "LSN", "LOGNUM", "LOGPOS", "EOF"))
	registration := slices.Concat(alike(option{implied: true}, "DATABASE", "LOGRETENTION"), refused(byTimeOnly, "SCN"),
		refused("an Extract captures the database that it logs in to. Leave it out", "CONTAINER"))
	return []command{
		{name: "REGISTER EXTRACT", takes: oneGroup, options: registration, run: (*s).register, audited: true,
			summary: "Makes the source keep its log for an Extract, from now on."},
		{name: "UNREGISTER EXTRACT", takes: oneGroup, options: registration, run: (*s).unregister, audited: true, summary: "Lets the source release that log."},
		{name: "ADD EXTRACT", takes: oneGroup, options: slices.Concat(flags("TRANLOG"), []option{begin, source}, place[1:3], flags("SOURCEISTABLE"), capture, anyGroup), run: (*s).addExtract, audited: true,
			summary: "Adds a capture group; with EXTTRAILSOURCE a Pump, by default at the start of that trail; or with SOURCEISTABLE a one-off load."},
		{name: "ADD EXTTRAIL", takes: "trail", options: []option{{name: "EXTRACT", takes: oneGroup, required: true}, megabytes}, run: (*s).addTrail, audited: true,
			summary: "Gives an Extract its trail, such as ./dirdat/aa. Files are 500 MB by default."},
		{name: "ALTER EXTTRAIL", takes: "trail", options: []option{{name: "MEGABYTES", takes: number, required: true}, writer}, run: (*s).alterTrail, audited: true,
			summary: "Changes the size of its files."},
		{name: "INFO EXTTRAIL", takes: "[trails]", run: (*s).infoTrails, summary: "Shows each trail's writer and position."},
		{name: "DELETE EXTTRAIL", takes: "trail", options: []option{writer}, run: (*s).deleteTrail, audited: true, summary: "Takes a trail from its Extract. The files stay."},
		{name: "ADD RMTTRAIL", takes: "trail", options: []option{{name: "EXTRACT", takes: oneGroup, required: true}, megabytes}, run: (*s).addTrail, audited: true,
			summary: "Gives a Pump or an Extract the trail that it writes in the home on its RMTHOST, such as ./dirdat/bb; or a topic, such as kafka://host:9092/shop."},
		{name: "ALTER RMTTRAIL", takes: "trail", options: []option{{name: "MEGABYTES", takes: number, required: true}, writer}, run: (*s).alterTrail, audited: true,
			summary: "Changes the size of its files."},
		{name: "INFO RMTTRAIL", takes: "[trails]", run: (*s).infoTrails, summary: "Shows each remote trail's writer, host and position."},
		{name: "DELETE RMTTRAIL", takes: "trail", options: []option{writer}, run: (*s).deleteTrail, audited: true,
			summary: "Takes a remote trail from its group. The files stay, and what has not been sent waits for the next trail."},
		{name: "ADD REPLICAT", takes: oneGroup, run: (*s).addReplicat, audited: true,
			options: slices.Concat(place, []option{{name: "CHECKPOINTTABLE", takes: "table"}, {name: "SPECIALRUN"},
				{name: "COORDINATED", note: noThreads}, {name: "MAXTHREADS", takes: number, note: noThreads}},
				alike(option{implied: true}, "PARALLEL", "INTEGRATED"), anyGroup,
				refused("use SPECIALRUN here and EXTFILE in the parameter file; or EXTTRAIL, to read on after the load", "EXTFILE"),
				refused("the checkpoint table is what makes each change apply exactly once. Leave it out, and Replicat creates the table by itself", "NODBCHECKPOINT")),
			summary: "Adds an apply group, by default at the start of its trail, which may be a topic; or with SPECIALRUN a one-off load. It is parallel with or without PARALLEL or INTEGRATED."},
		{name: "ALTER", takes: groups, options: slices.Concat(place, []option{source}, flags("ETROLLOVER", "UNDO"), capture, anyGroup), run: (*s).alter, audited: true,
			summary: "Repositions a stopped group, after saying what that skips or repeats. A Pump sends again from there. UNDO takes that back. ETROLLOVER starts an Extract's next file, and mends a trail whose last file or mark is lost."},
		{name: "DELETE", takes: groups, run: (*s).deleteGroups, audited: true, summary: "Removes stopped groups. Their parameter files and trail files stay."},
	}
}

func runCommands() []command {
	type s = interpreter
	stats := slices.Concat(flags("TOTAL", "DAILY", "HOURLY", "LATEST", "REPORTCDR"),
		[]option{{name: "TABLE", takes: "tables"}, {name: "TOTALSONLY", takes: "tables"}, {name: "REPORTRATE", takes: "HR|MIN|SEC"}, {name: "RESET"}})
	tasks := flags("TASKS", "ALLPROCESSES")
	return []command{
		{name: "START MANAGER", run: (*s).startManager, audited: true, summary: "Starts Manager, detached from GGSCI."},
		{name: "STOP MANAGER", run: (*s).stopManager, audited: true, summary: "Stops Manager. The groups go on running."},
		{name: "INFO MANAGER", options: alike(option{implied: true}, "DETAIL"), run: (*s).infoManager, summary: "Says whether Manager is running."},
		{name: "STATUS MANAGER", run: (*s).infoManager, summary: "The same."},
		{name: "START", takes: groups, run: (*s).start, audited: true,
			options: slices.Concat(alike(option{takes: "csn"}, "ATCSN", "AFTERCSN", "AFTERSCN"), flags("SKIPTRANSACTION"),
				alike(option{implied: true}, "FILTERDUPTRANSACTIONS"), refused("to apply changes again, reposition the group with ALTER", "NOFILTERDUPTRANSACTIONS")),
			summary: "Checks each group's parameter file, and has Manager start it. The options first move a Replicat forward."},
		{name: "STOP", takes: groups, run: (*s).stop, audited: true, summary: "Stops groups, and waits for them to end. An ABENDED one becomes STOPPED."},
		{name: "KILL", takes: groups, run: (*s).kill, audited: true, summary: "Ends groups at once. Nothing is lost, and they show as ABENDED."},
		{name: "INFO ALL", options: tasks, run: (*s).infoAll, summary: "Shows a line for Manager and each group. TASKS lists one-off loads instead, and ALLPROCESSES both."},
		{name: "INFO CHAIN", run: (*s).infoChain, summary: "Shows each path from source to target, every hop's position, and what holds back purging."},
		{name: "INFO", takes: groups, options: slices.Concat(flags("DETAIL", "SHOWCH"), tasks), run: (*s).info,
			summary: "Shows each group's state, lag and position, and any error with what to try."},
		{name: "STATUS", takes: groups, options: tasks, run: (*s).status, summary: "Shows each group's state."},
		{name: "LAG", takes: groups, run: (*s).lag, summary: "Asks running groups for their lag. After DBLOGIN it also shows a Replicat's heartbeat and path."},
		{name: "STATS", takes: groups, options: stats, run: (*s).stats,
			summary: "Shows running groups' counts by table. Loaded rows count as inserts. RESET starts LATEST anew. Conflicts are shown with or without REPORTCDR."},
		{name: "SEND", takes: groups, run: (*s).send,
			options: slices.Concat(flags(requests...), stats,
				alike(option{takes: someTables}, collisionRequests...),
				refused("the source itself keeps open transactions until they commit, so look for them there", "SHOWTRANS", "SKIPTRANS", "FORCETRANS")),
			summary: "Sends one request to running groups. REPORT writes their counts to their reports, and ROLLOVER starts an Extract's next file. " + collisionSummary},
	}
}

func sqlCommands() []command {
	type s = interpreter
	return []command{
		{name: "SELECT", takes: "query;", verbatim: true, run: (*s).query,
			summary: "Queries live views of the Replicats. It may begin with WITH, spans lines, and ends with ; or a line that is only /."},
		{name: "/", verbatim: true, run: (*s).query, summary: "Runs the last query again."},
		{name: "PROMPT", takes: "[text]", verbatim: true, run: (*s).showPrompt, summary: "Prints the text."},
		{name: "SET", takes: "setting", verbatim: true, run: (*s).ignoreSetting,
			summary: "Is accepted and ignored, so that saved queries run. So are BREAK, BTITLE, CLEAR, COLUMN, COMPUTE, SPOOL, TTITLE, WHENEVER and ALTER SESSION."},
	}
}

func refusedCommands() (table []command) {
	refuse := func(why string, names ...string) {
		for _, name := range names {
			table = append(table, command{name: name, refusal: why})
		}
	}
	refuse("keep the password in the credential store, with ALTER CREDENTIALSTORE ADD USER", "ENCRYPT PASSWORD")
	refuse("use INFO MANAGER, VIEW REPORT MGR or STOP MANAGER", "SEND MANAGER", "KILL MANAGER")
	refuse("use STOP MANAGER and START MANAGER; the groups go on running", "REFRESH MANAGER")
	refuse("a Replicat needs no registration. Leave it out", "REGISTER REPLICAT", "UNREGISTER REPLICAT")
	refuse("set EDITOR before you start GGSCI", "SET EDITOR")
	refuse("the views are read-only, so the only SQL is SELECT", "INSERT", "UPDATE", "DELETE FROM", "MERGE", "DROP", "ATTACH", "PRAGMA", "VACUUM")
	refuse("use the arrow keys, or ! to repeat a command", "FC")
	refuse("there is no run history to clean up, and PURGEOLDEXTRACTS in mgr.prm deletes old trail files", "CLEANUP")
	return table
}
