package params

// Reasons that several rows share.
const (
	noLoops     = "Transactions cannot be left out this way. Replicat's are left out by default; for others, use TRANLOGOPTIONS FILTERTABLE."
	tunesOracle = "It concerns only an Oracle database."
	ownFormat   = "Strait has one trail format, its own."
)

var loginOptions = []option{
	{names: "SOURCEDB TARGETDB USERID PASSWORD USERIDALIAS DOMAIN"},
	{"SYSDBA", ignored, "", tunesOracle},
	{"SESSIONCHARSET", ignored, "name", "Text always travels as UTF-8."},
	{"ENCRYPTKEY AES128 AES192 AES256 BLOWFISH", refused, "", "Strait cannot read an encrypted password. Put the password in the credential store, and use USERIDALIAS."},
	{"LIBFILE", refused, "", "This version delivers only to databases, and loads no adapter. Give TARGETDB a database."},
}

var databaseOptions = append([]option{
	{"HOST", works, "host", "Connects to this host, whatever the login says."},
	{"CONNECTIONPORT", works, "n", "Connects to this port, whatever the login says."},
	{"SUPPRESSTRIGGERS", works, "", "Lets Replicat switch off the target's triggers, and set its foreign keys aside for a load, where it has no other way to keep them quiet."},
	{"LOBWRITESIZE XMLBUFSIZE LOBBUFSIZE", ignored, "value", tunesOracle},
	{"ALLOWUNUSEDCOLUMN ALLOWNOLOGGING DISABLELOBCACHING REPARSELOBSQL NOREPARSELOBSQL SKIPTEMPLOB NOSKIPTEMPLOB", ignored, "", tunesOracle},
	{"FETCHBATCHSIZE", ignored, "n", "A load streams its rows."},
	{"LIMITROWS", ignored, "", "An update or a delete always changes one row."},
	{"NOLIMITROWS", refused, "", "In this version an update or a delete changes one row, even among duplicates. Remove the option."},
	{"DEFERREFCONST", ignored, "", "Strait deals with the target's foreign keys by itself."},
	{"NOSUPPRESSTRIGGERS", works, "", "Accepts that the target's triggers fire, although the effects of the source's are replicated already. A target that can enable single triggers for replication refuses it: enable those."},
	{"SETTAG", refused, "", noLoops},
	{"ENABLE_INSTANTIATION_FILTERING", refused, "", "This version reads no start positions from an import. Use INITIALLOAD, or START REPLICAT with AFTERCSN."},
	{"INTEGRATEDPARAMS", works, "(name value, ...)", "Tunes a Replicat with the options that follow here. Any other name in the list draws a warning."},
}, integratedOptions...)

var logOptions = []option{
	{"DBLOGREADER CONVERTUCS2CLOBS ARCHIVEDLOGONLY MINEFROMACTIVEDG ASYNCTRANSPROCESSING", ignored, "", tunesOracle},
	{"INTEGRATEDPARAMS DBLOGREADERBUFSIZE BUFSIZE ASMBUFSIZE LOGRETENTION ASMUSER ASMPASSWORD ASMUSERALIAS MININGUSER MININGPASSWORD MININGUSERALIAS", ignored, "value", tunesOracle},
	{"ALTARCHIVELOGDEST ALTARCHIVEDLOGFORMAT", ignored, "value...", tunesOracle},
	{"ALTLOGDEST", ignored, "path", "Strait reads the log over its connection, never from files."},
	{"FILTERTABLE", works, "table", "Leaves out every transaction that changes this table, which is itself not replicated. Strait's own transactions need none."},
	{"EXCLUDEUSER EXCLUDEUSERID EXCLUDETAG EXCLUDETRANS", refused, "", noLoops},
}

var trailOptions = []option{
	{"FORMAT", ignored, "RELEASE n", ownFormat},
	{"TRAILBYTEORDER", ignored, "order", ownFormat},
	{"MEGABYTES", ignored, "n", "ADD and ALTER, with EXTTRAIL or RMTTRAIL, set the size of a trail's files."},
}

var fileOptions = []option{
	{"MEGABYTES", works, "n", "Sets the size of each file, up to 2000."},
	{"PURGE APPEND", works, "", "Starts the files afresh, or adds to them, which is the default."},
	{"MAXFILES", ignored, "n", "A load writes as many files as it needs."},
	{"FORMAT", ignored, "RELEASE n", ownFormat},
}

// clauses are those that TABLE and MAP share.
var clauses = []option{
	{"SQLPREDICATE", refused, "", "This version puts no SQL of yours into a load's query. Use WHERE or FILTER, which hold for loads too."},
	{"SQLEXEC EVENTACTIONS", refused, "", "This version runs no SQL or actions for a row. Use a trigger on the target table, enabled for replication."},
	{"DEF TARGETDEF", refused, "", "This version takes definitions from the trail and the target. Remove the clause."},
}

var otherTableClauses = append([]option{
	{"COLMAP", refused, "", "In this version only Replicat computes columns. Put COLMAP in its MAP, and pass values to it with TOKENS."},
	{"TARGET", refused, "", "In this version only Replicat renames tables. Put TARGET in its MAP."},
	{"FETCHCOLS FETCHMODCOLS", refused, "", "This version captures what the log carries. To log whole rows, use ADD TRANDATA with ALLCOLS."},
}, clauses...)

var otherMapClauses = append([]option{
	{"TOKENS", refused, "", "Tokens are stored by TABLE. Read one with @TOKEN in COLMAP."},
	{"THREAD THREADRANGE", refused, "", "Replicat shares out the rows among its workers by itself. Remove the clause."},
}, clauses...)

var restartOptions = []option{
	{"RETRIES", works, "n", "Sets how many more attempts follow the first. The default is 2."},
	{"WAITMINUTES WAITSECONDS", works, "n", "Sets the wait before an attempt. The default is 2 minutes."},
	{"RESETMINUTES RESETSECONDS", works, "n", "Sets the time after which attempts are counted afresh. The default is 120 minutes."},
}

var purgeOptions = []option{
	{"USECHECKPOINTS", works, "", "Keeps every file that a reader needs, even a stopped one. This is always so."},
	{"UNTILAPPLIED", works, "", "Keeps what a Pump has delivered until every Replicat beyond it has applied it, so that a lost remote trail can be sent again. This option is Strait's own."},
	{"MINKEEPFILES", works, "n", "Keeps this many files, counting the one in use. The default is 1."},
	{"MINKEEPMINUTES MINKEEPHOURS MINKEEPDAYS", works, "n", "Keeps a file this long after its last write. The last one given counts, and takes the place of MINKEEPFILES."},
	{"FREQUENCYSECONDS FREQUENCYMINUTES FREQUENCYHOURS", works, "n", "Sets how often Manager looks, for all trails, as CHECKMINUTES does."},
	{"NOUSECHECKPOINTS", refused, "", "It would delete changes that have not been applied. Remove it, and DELETE any reader that is no longer wanted."},
}
