package change

// A Blueprint says how to create a table, with its partitions, in its own
// engine's language. A target that already has the table ignores it.
type Blueprint struct {
	Engine string    `json:"engine"`
	Table  TableName `json:"table"`
	// Outline is for a target of another engine. Partitions are one table in it.
	Outline Outline `json:"outline"`
	// Parts are what the statements name, for a target that gives them other names.
	Parts []Part `json:"parts,omitempty"`
	// Needs are the objects that the table depends on, dependencies first.
	// Each is created only if the target lacks it.
	Needs []Object `json:"needs,omitempty"`
	// The statements to run before the table's rows, after them, and after the
	// rows of every table in the load.
	BeforeRows []Statement `json:"before_rows"`
	AfterRows  []Statement `json:"after_rows,omitempty"`
	AfterLoad  []Statement `json:"after_load,omitempty"`
}

// A Part is a table, an index or a sequence that a Blueprint names.
type Part struct {
	Role PartRole  `json:"role"`
	Name TableName `json:"name"`
	// Of is a table's family, or the table that owns an index or a sequence.
	Of TableName `json:"of"`
}

// A PartRole says what a Part is to the Blueprint's table.
type PartRole string

// The roles.
const (
	Leaf       PartRole = "leaf"       // a table of the family that holds rows
	Branch     PartRole = "branch"     // one that holds partitions
	Owned      PartRole = "owned"      // an index or a sequence
	Referenced PartRole = "referenced" // a table of another family, such as a foreign key's
)

// An Object is something that tables may share, such as a type or a sequence.
type Object struct {
	Kind   string      `json:"kind"`
	Name   string      `json:"name"`
	Create []Statement `json:"create"`
}

// A Statement creates or alters one thing.
type Statement struct {
	SQL string `json:"sql"`
	// Optional names what the statement adds, if that may be left out (with a
	// warning) when it refers to a function or table that the target lacks.
	Optional string `json:"optional,omitempty"`
}
