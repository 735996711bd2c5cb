package ggsci

import "regexp"

var (
	// PASSWORD x, and also API_SECRET = "x" and ?password=x.
	namedPassword = regexp.MustCompile(`(?i)((?:PASSWORD|PWD)(?:[\pZ\t,=]|&[\pZ\t]*(?:--.*)?\r?\n)+|(?:PASS|SECRET|TOKEN|CREDENTIAL)\w*[\pZ\t]*=[\pZ\t]*)(?:(?:'[^'\n]*')+|(?:"[^"\n]*"|[^\s,])+)`)
	// scheme://user:x@host. Up to the last @, as a password may hold one.
	passwordInURL = regexp.MustCompile(`(://[^\s:/]*:)(?:\S*@|[^"'\n]*@)`)
	// USERID user:x@host and USERID user/x, with no scheme.
	passwordInUser = regexp.MustCompile(`(?i)(\b(?:USER|USERID|SOURCEDB|TARGETDB):?[\pZ\t,]+["']?[^\s,:/@]+)(?:(/)[^\s,]+|(:)[^\s/]\S*(@))`)
)

// mask hides the passwords in a command or a parameter file.
func mask(text string) string {
	text = pairingCode.ReplaceAllString(text, "${1}********")
	text = passwordInURL.ReplaceAllString(text, "${1}********@")
	text = passwordInUser.ReplaceAllString(text, "${1}${2}${3}********${4}")
	return namedPassword.ReplaceAllString(text, "${1}********")
}

// maskUser is mask for a user on its own.
func maskUser(user string) string {
	const lead = "USER "
	return mask(lead + user)[len(lead):]
}
