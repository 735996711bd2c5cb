package params

import (
	"regexp"
	"slices"
	"strings"

	"strait/internal/human"
)

const mostMacroParameters = 99

type macro struct {
	parameters []string // in lower case, with their #
	body       []token
}

var (
	macroName = regexp.MustCompile(`^#\w+`)
	// Quoted text, and the ## in a name such as c##admin, match so as to be passed over.
	macroReference = regexp.MustCompile(`"[^"]*"|^'.*|##?\w+`)
)

func isMacroName(t token) bool { return t.text != "" && macroName.FindString(t.text) == t.text }

// define reads the rest of MACRO #name [PARAMS (#a, #b)] BEGIN ... END;
func (in *input) define(head token) {
	var tokens []token
	for t := in.pop(); !t.is("END") || !in.peek().is(";"); t = in.pop() {
		if t.text == "" {
			in.stop(head, `this MACRO has no "END;"`)
			return
		}
		tokens = append(tokens, t)
	}
	in.pop()
	begin := slices.IndexFunc(tokens, func(t token) bool { return t.is("BEGIN") })
	header := slices.DeleteFunc(slices.Clone(tokens[:max(begin, 0)]), func(t token) bool { return t.is(endOfLine, ",") })
	parameters, ok := macroParameters(header)
	if !ok {
		in.incomplete = true
		in.errorf(head, "write a macro as MACRO #name [PARAMS (#a, #b)] BEGIN ... END; with up to %d different parameters", mostMacroParameters)
		return
	}
	// Without its first and last line ends, a body can be part of a statement.
	body := tokens[begin+1:]
	if len(body) > 0 && body[0].is(endOfLine) {
		body = body[1:]
	}
	if len(body) > 0 && body[len(body)-1].is(endOfLine) {
		body = body[:len(body)-1]
	}
	in.macros[strings.ToLower(header[0].text)] = macro{parameters, body}
}

func macroParameters(header []token) (names []string, ok bool) {
	if len(header) == 0 || !isMacroName(header[0]) {
		return nil, false
	}
	if len(header) == 1 {
		return nil, true
	}
	if len(header) < 4 || !header[1].is("PARAMS") || !header[2].is("(") || !header[len(header)-1].is(")") {
		return nil, false
	}
	for _, t := range header[3 : len(header)-1] {
		name := strings.ToLower(t.text)
		if !isMacroName(t) || slices.Contains(names, name) || len(names) == mostMacroParameters {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

// expand reports whether a token called a macro, whose text then comes next. It
// marks a call that is wrong as broken.
func (in *input) expand(call *token) bool {
	name := macroName.FindString(call.text)
	if name == "" || call.broken {
		return false
	}
	m, defined := in.macros[strings.ToLower(name)]
	after := *call
	after.text, after.glued = call.text[len(name):], true
	if call.password {
		if !defined || !after.is("", "()") {
			return false // a password may begin with #
		}
		after.text = ""
	}
	var arguments [][]token
	if after.text == "" && in.peek().is("(") {
		arguments = in.arguments()
	}
	switch {
	case !defined:
		// Not quoted, as it may be a password.
		in.errorf(*call, "no macro of this name is defined above. A name or value that begins with # needs quotes, and a comment begins with --")
	case len(arguments) != len(m.parameters):
		in.errorf(*call, "macro %s takes %s, and is given %d", name, human.Count(len(m.parameters), "value"), len(arguments))
	case call.macroDepth >= deepestNesting:
		in.stop(*call, "macros are nested more than %d deep. Does one call itself?", deepestNesting)
	default:
		if after.text != "" { // as in #schema.orders
			in.push(after)
		}
		in.push(in.substitute(*call, m, arguments)...)
		return true
	}
	call.broken, in.incomplete = true, true
	return false
}

// arguments reads (a, b). Braces go around a value that has commas in it.
func (in *input) arguments() (arguments [][]token) {
	open := in.pop()
	var argument []token
	for depth := 0; ; {
		t := in.pop()
		switch {
		case t.text == "":
			in.stop(open, "this parenthesis is not closed")
			return nil
		case t.is(endOfLine) && depth == 0:
			continue
		case t.is(",", ")") && depth == 0:
			if n := len(argument); n > 1 && argument[0].is("{") && argument[n-1].is("}") {
				arguments = append(arguments, argument[1:n-1])
			} else if n > 0 || t.is(",") || len(arguments) > 0 {
				arguments = append(arguments, argument)
			}
			if argument = nil; t.is(")") {
				return arguments
			}
			continue
		case t.is("(", "{"):
			if depth++; depth > deepestBrackets {
				in.stop(t, "parentheses are nested more than %d deep", deepestBrackets)
			}
		case t.is(")", "}"):
			depth = max(depth-1, 0)
		}
		argument = append(argument, t)
	}
}

// substitute returns a macro's body, with the arguments in place of the parameters.
func (in *input) substitute(call token, m macro, arguments [][]token) (tokens []token) {
	for _, t := range m.body {
		start := len(tokens)
		if i := slices.Index(m.parameters, strings.ToLower(t.text)); i >= 0 {
			tokens = append(tokens, arguments[i]...)
		} else {
			if !t.password {
				t.text = in.substituteInWord(call, t.text, m, arguments)
			}
			if t.text != "" {
				tokens = append(tokens, t)
			}
		}
		cost := 1
		for i := start; i < len(tokens); i++ {
			cost += len(tokens[i].text) + 1
			tokens[i].macroDepth = call.macroDepth + 1
			// A file that a macro includes counts from the file that calls it.
			tokens[i].fileDepth = call.fileDepth
		}
		if !in.spend(call, cost) {
			return nil
		}
		if start < len(tokens) {
			tokens[start].glued = t.glued
		}
	}
	if len(tokens) > 0 {
		tokens[0].glued = call.glued
	}
	return tokens
}

func (in *input) substituteInWord(call token, word string, m macro, arguments [][]token) string {
	if !strings.Contains(word, "#") {
		return word
	}
	return macroReference.ReplaceAllStringFunc(word, func(reference string) string {
		i := slices.Index(m.parameters, strings.ToLower(reference))
		if i < 0 || in.stopped {
			return reference
		}
		text := join(arguments[i])
		in.spend(call, len(reference)+len(text))
		return text
	})
}
