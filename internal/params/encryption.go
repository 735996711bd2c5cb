package params

import "strait/internal/trail"

// Encryption is what a group's file says about encrypted trails.
type Encryption struct {
	// KeyName is the master key of the trail that is written; empty without ENCRYPTTRAIL.
	KeyName string
	// Plain is NOENCRYPTTRAIL or DECRYPTTRAIL: a Pump's output does not take after its input.
	Plain bool
	// Required refuses records that are not encrypted.
	Required bool
}

var encryptionParameters = []parameter{
	{names: "ENCRYPTTRAIL", in: inExtract, usage: "[AES128 | AES192 | AES256] [KEYNAME name]", read: readEncryptTrail,
		text: "Encrypts the trail that the group writes, wherever it stands in the file, under a master key of the home that holds the trail.",
		options: []option{
			{"AES256", works, "", "The cipher is always " + trail.CipherName + "."},
			{"AES128 AES192", works, "", "Is taken as AES256, with a warning."},
			{"KEYNAME", works, "name", "The key, from ADD MASTERKEY. Without this it is " + trail.DefaultKeyName + "."},
			{"BLOWFISH", refused, "", "Use AES256."},
		}},
	{names: "NOENCRYPTTRAIL", in: inExtract, read: readNoEncryptTrail, idleIn: inReplicat, idleText: "A Replicat writes no trail.",
		text: "Writes a plain trail. That is the default, except that a Pump encrypts what it read encrypted."},
	{names: "DECRYPTTRAIL", in: inGroups, usage: "[REQUIRED]", read: readDecryptTrail,
		text: "Makes a Pump without ENCRYPTTRAIL write a plain trail. Reading an encrypted trail does not need it.",
		options: []option{
			{"REQUIRED", works, "", "Makes a Pump or a Replicat stop at a record that is not encrypted. This option is Strait's own."},
			{"AES128 AES192 AES256", ignored, "", "Each trail file names its cipher."},
			{"KEYNAME", ignored, "name", "Each trail file names its key."},
		}},
	{names: "MASTERKEYNAME", class: refused, text: "Name the key where it is used: ENCRYPTTRAIL KEYNAME name."},
}

func readEncryptTrail(s *statement) {
	s.once(s.head, "ENCRYPTTRAIL", "NOENCRYPTTRAIL")
	e := &s.file.Process.Encryption
	e.KeyName = trail.DefaultKeyName
	for name := range s.options {
		switch name {
		case "KEYNAME":
			t := s.value("a master key's name")
			var err error
			if e.KeyName, err = trail.KeyName(Unquote(t.text)); err != nil {
				s.fail(t, "%v", err)
			}
		case "AES128", "AES192":
			s.warnf(s.previous(), "%s is taken as AES256. The cipher is always %s.", name, trail.CipherName)
		}
	}
}

func readNoEncryptTrail(s *statement) {
	s.once(s.head, "ENCRYPTTRAIL", "NOENCRYPTTRAIL")
	s.file.Process.Encryption.Plain = true
}

func readDecryptTrail(s *statement) {
	s.file.Process.Encryption.Plain = true
	for range s.options {
		s.file.Process.Encryption.Required = true
	}
}
