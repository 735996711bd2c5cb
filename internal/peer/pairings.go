package peer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"strait/internal/event"
	"strait/internal/home"
)

// A Direction says which way a pairing lets trails go.
type Direction string

// The directions.
const (
	From Direction = "from" // the peer may send to this home
	To   Direction = "to"   // this home may send to the peer
)

// A State is how far a pairing has come.
type State string

// The states. Expired is never stored.
const (
	Invited State = "invited"
	Expired State = "expired"
	Paired  State = "paired"
	Revoked State = "revoked"
)

// A Pairing is this home's trust in one peer, in one direction.
type Pairing struct {
	// Name is the invitation's name, the subject that was allowed, or the address that was joined.
	Name      Name      `json:"name"`
	Direction Direction `json:"direction"`
	State     State     `json:"state"`
	Since     time.Time `json:"since"`
	// Key is empty for an invitation and for a subject.
	Key Fingerprint `json:"key,omitempty"`
	// Expires and CodeHash are those of the invitation's code.
	Expires  time.Time `json:"expires,omitzero"`
	CodeHash []byte    `json:"code_hash,omitempty"`
}

func (p *Pairing) become(state State) { p.State, p.Since = state, time.Now().Truncate(time.Second) }

// Pairings are all of a home's. No two have the same name, or the same key and direction.
type Pairings []Pairing

func (all Pairings) find(match func(Pairing) bool) *Pairing {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

func (all Pairings) named(name Name) *Pairing {
	return all.find(func(p Pairing) bool { return strings.EqualFold(string(p.Name), string(name)) })
}

func (all Pairings) withKey(direction Direction, key Fingerprint) *Pairing {
	return all.find(func(p Pairing) bool { return p.Direction == direction && p.Key == key })
}

// put adds a pairing, in place of those that it would be confused with.
func (all *Pairings) put(p Pairing, state State) {
	p.become(state)
	*all = append(slices.DeleteFunc(*all, func(old Pairing) bool {
		return strings.EqualFold(string(old.Name), string(p.Name)) || p.Key != "" && old.Key == p.Key && old.Direction == p.Direction
	}), p)
}

func document(h home.Home) home.Document[Pairings] {
	return home.DocumentAt[Pairings](h, "dircrd/pairings")
}

func load(h home.Home) (Pairings, error) {
	all, err := document(h).Load()
	if home.Missing(err) {
		return Pairings{}, nil
	}
	return all, err
}

func update(h home.Home, change func(*Pairings) error) error {
	if err := h.Create(); err != nil {
		return err
	}
	release, err := home.Lock(h.Path("dirpcs/pairings.lock"), errors.New("another command is changing the pairings; try again"))
	if err != nil {
		return err
	}
	defer release()
	all, err := load(h)
	if err != nil {
		return err
	}
	if err := change(&all); err != nil {
		return err
	}
	return document(h).Save(all)
}

func auditLog(h home.Home) event.Log { return h.Log("Strait Pairing", nil) }

// List returns a home's pairings, for people to read.
func List(h home.Home) (Pairings, error) {
	all, err := load(h)
	for i := range all {
		p := &all[i]
		if p.CodeHash = nil; p.State != Invited {
			p.Expires = time.Time{}
		} else if time.Now().After(p.Expires) {
			p.State = Expired
		}
	}
	return all, err
}

// Table lays the pairings out in columns.
func (all Pairings) Table() string {
	if len(all) == 0 {
		return "This home is paired with no other.\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tTRAILS GO\tSTATE\tSINCE\tKEY")
	for _, p := range all {
		key := string(p.Key)
		if !p.Expires.IsZero() {
			key = "(code valid until " + p.Expires.Local().Format(time.DateTime) + ")"
		} else if strings.Contains(string(p.Name), "=") {
			key = "(site certificate)"
		}
		fmt.Fprintf(table, "%s\t%s it\t%s\t%s\t%s\n", event.OneLine(string(p.Name)), p.Direction, p.State, p.Since.Local().Format(time.DateTime), key)
	}
	_ = table.Flush() // a Builder takes everything
	return text.String()
}

// Allow lets the holder of a site certificate send to this home.
func Allow(h home.Home, subject Name) error {
	if !strings.Contains(string(subject), "=") || len(subject) > longestDetail {
		return errors.New("give the certificate's whole subject, such as CN=db1.example.com,O=Example. A refused Pump's message shows it")
	}
	if _, err := loadSite(h); err != nil {
		return err
	}
	err := update(h, func(all *Pairings) error {
		all.put(Pairing{Name: subject, Direction: From}, Paired)
		return nil
	})
	if err == nil {
		auditLog(h).Info(event.Pairing, "The holder of a certificate for %s may send to this home.", subject)
	}
	return err
}

// Revoke ends a pairing or an invitation. Its connections close within a second.
func Revoke(h home.Home, name Name) error {
	err := update(h, func(all *Pairings) error {
		p := all.named(name)
		if p == nil {
			return errors.New("there is no pairing of that name. strait pair list shows them")
		}
		p.become(Revoked)
		return nil
	})
	if err == nil {
		auditLog(h).Info(event.Pairing, "The pairing %s is revoked.", name)
	}
	return err
}
