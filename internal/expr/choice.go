package expr

import "strait/internal/change"

// firstTrue is @IF and @EVAL.
func (c *compiler) firstTrue(call *syntax) node {
	return c.choice(call.args, func(s *syntax) evaluator[bool] { return c.asTruth(c.compile(s)) })
}

func (c *compiler) firstEqual(call *syntax) node {
	load, equals := c.subject(call.args[0])
	n := c.choice(call.args[1:], equals)
	chosen := c.asNeutral(n)
	return node{typ: n.typ, text: func() ([]byte, change.State) {
		load()
		return chosen()
	}}
}

func (c *compiler) oneOf(call *syntax) node {
	load, equals := c.subject(call.args[0])
	var tests []evaluator[bool]
	for _, s := range call.args[1:] {
		tests = append(tests, equals(s))
	}
	return truthNode(func() (bool, change.State) {
		load()
		least := change.Present
		for _, test := range tests {
			yes, state := test()
			if yes {
				return true, state
			}
			least = min(least, state)
		}
		return false, least
	})
}

// subject compiles a value that load works out once, for any number of tests.
func (c *compiler) subject(s *syntax) (load func(), equals func(*syntax) evaluator[bool]) {
	n := c.compile(s)
	f := c.asNeutral(n)
	var held change.Value
	loaded := node{at: s, typ: n.typ, text: func() ([]byte, change.State) { return held.Data, held.State }}
	return func() { held.Data, held.State = f() },
		func(test *syntax) evaluator[bool] { return c.comparison("=", loaded, c.compile(test)) }
}

// choice takes pairs of a test and its result, and perhaps a default. Without one the default is absent.
func (c *compiler) choice(args []*syntax, compileTest func(*syntax) evaluator[bool]) node {
	var tests []evaluator[bool]
	var results []node
	for ; len(args) > 1; args = args[2:] {
		tests = append(tests, compileTest(args[0]))
		results = append(results, c.compile(args[1]))
	}
	if len(args) > 0 {
		results = append(results, c.compile(args[0]))
	} else {
		results = append(results, stateNode(change.Absent))
	}
	typ, numeric := commonType(results)
	if numeric {
		return node{typ: typ, number: choosing(tests, results, c.asNumber)}
	}
	return node{typ: typ, text: choosing(tests, results, c.asNeutral)}
}

func choosing[T any](tests []evaluator[bool], results []node, as func(node) evaluator[T]) evaluator[T] {
	values := make([]evaluator[T], len(results))
	for i, n := range results {
		values[i] = as(n)
	}
	return func() (none T, _ change.State) {
		for i, test := range tests {
			switch yes, state := test(); {
			case state == change.Absent:
				return none, state
			case state == change.Present && yes:
				return values[i]()
			}
		}
		return values[len(tests)]()
	}
}

// commonType returns a type for all the results, and whether they must pass through numbers to be in its form.
func commonType(results []node) (_ change.Type, numeric bool) {
	var common node
	for _, n := range results {
		switch {
		case n.class() == anyClass || n.typ == common.typ:
		case common.class() == anyClass:
			common.typ = n.typ
		case n.class() == numberClass && common.class() == numberClass:
			common, numeric = numberNode(n.integral() && common.integral(), nil), true
		case n.typ.Kind == common.typ.Kind && n.typ.Array == common.typ.Array:
			common.typ = change.Type{Kind: n.typ.Kind, Array: n.typ.Array, Scale: max(n.typ.Scale, common.typ.Scale)}
		case n.class() == bytesClass || common.class() == bytesClass:
			common, numeric = textNode(change.Bytes, nil), false
		default:
			common, numeric = textNode(change.String, nil), false
		}
	}
	return common.typ, numeric
}
