package test

import "testing"

func TestPumpCarriesOutClauses(t *testing.T) {
	pumpScenario(t)
	sender := newSender(t)
	sender.source.Exec(`CREATE TABLE people (id int PRIMARY KEY, age int, word text); INSERT INTO people VALUES (1, 30, 'mystery'), (2, 10, 'mystery')`)
	receiver := sender.anotherHost()
	sender.join(receiver, "east")
	sender.addCapture()
	sender.addPump("pmp1", "./dirdat/aa", remoteTrail, rmthost(receiver.address), allTables)
	sender.write("dirprm/pmp1.prm", "EXTRACT pmp1", rmthost(receiver.address), "RMTTRAIL "+remoteTrail, "TABLE public.people, COLSEXCEPT (word), WHERE (age >= 18);")
	receiver.addApply("app1", remoteTrail, sender.target)
	startAll(sender, receiver)
	sender.awaitState("PMP1", "ABENDED")
	sender.run("INFO PMP1").says("ADD TRANDATA public.people ALLCOLS")

	sender.source.Exec(`ALTER TABLE people REPLICA IDENTITY FULL; UPDATE people SET age = 40 - age`)
	sender.run("START PMP1")
	sender.wait()
	if rows := sender.target.Text(`SELECT string_agg(p::text, ' ') FROM people p`); rows != "(2,30)" || receiver.trailHolds("mystery") {
		t.Errorf("the target has %s, or the remote trail has the column that is left out", rows)
	}
}
