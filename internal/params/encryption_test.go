package params

import "testing"

func TestEncryption(t *testing.T) {
	const pump = leastPump + "RMTHOST h\n"
	for lines, want := range map[string]Encryption{
		pump:                  {},
		pump + "ENCRYPTTRAIL": {KeyName: "DEFAULT"},
		pump + "encrypttrail aes256, keyname east.1":  {KeyName: "EAST.1"},
		pump + "NOENCRYPTTRAIL":                       {Plain: true},
		pump + "DECRYPTTRAIL\nENCRYPTTRAIL KEYNAME b": {KeyName: "B", Plain: true},
		leastReplicat + "DECRYPTTRAIL REQUIRED":       {Plain: true, Required: true},
	} {
		file := mustLoad(t, "a", lines)
		requireEqual(t, file.Process.Encryption, want)
		requireDiagnostics(t, file.Warnings)
	}
	requireDiagnostics(t, mustLoad(t, "a", pump+"ENCRYPTTRAIL AES128\nDECRYPTTRAIL AES128 KEYNAME k").Warnings,
		"a:5:14: AES128 is taken as AES256", "a:6:14: AES128 does nothing", "a:6:21: KEYNAME does nothing")
	for line, want := range map[string]string{
		"ENCRYPTTRAIL BLOWFISH":        "a:5:14: BLOWFISH is refused",
		"ENCRYPTTRAIL KEYNAME a/b":     "a:5:22: a master key's name has",
		"ENCRYPTTRAIL\nNOENCRYPTTRAIL": "a:6:1: only one ENCRYPTTRAIL or NOENCRYPTTRAIL",
	} {
		requireDiagnostics(t, loadErrors(t, "a", pump+line), want)
	}
}
