package ggsci

import (
	"context"
	"regexp"

	"strait/internal/manager"
	"strait/internal/params"
	"strait/internal/peer"
)

// A code wherever it stands, and whatever stands in the place of one.
var pairingCode = regexp.MustCompile(`(?i)` + peer.CodePrefix + `\S+|(\bPAIR[\s\pZ,]+JOIN\b.*\bCODE[\s\pZ,]+)\S+`)

func pairCommands() []command {
	type s = interpreter
	return []command{
		{name: "PAIR INVITE", takes: "name", run: (*s).pairInvite, audited: true,
			summary: "Prints the command with which another host pairs, to send trails here. Its code works once, within an hour."},
		{name: "PAIR JOIN", takes: "host:port", options: []option{{name: "CODE", takes: "code", required: true}}, run: (*s).pairJoin, audited: true, secret: true,
			summary: "Pairs with the host that printed the code, so that Pumps here may send there."},
		{name: "PAIR ALLOW", takes: "subject", run: (*s).pairAllow, audited: true, summary: "Lets the holder of a site certificate send here. Put the subject in quotes."},
		{name: "PAIR LIST", run: (*s).pairList, summary: "Shows the pairings and invitations."},
		{name: "PAIR REVOKE", takes: "name", run: (*s).pairRevoke, audited: true, summary: "Ends a pairing or an invitation, and closes its connections."},
	}
}

func (s *interpreter) pairInvite(ctx context.Context, c call) error {
	instructions, err := manager.Invite(ctx, s.home, peer.Name(params.Unquote(c.subject)), peer.UsualValidity)
	if err == nil {
		s.text(instructions)
	}
	return err
}

func (s *interpreter) pairJoin(ctx context.Context, c call) error {
	name, err := peer.Join(ctx, s.home, params.Unquote(c.subject), c.text("CODE"))
	return s.acknowledge(err, "Paired with %s, which knows this home as %s.", params.Unquote(c.subject), name)
}

func (s *interpreter) pairAllow(_ context.Context, c call) error {
	err := peer.Allow(s.home, peer.Name(params.Unquote(c.subject)))
	return s.acknowledge(err, "%s may send to this home.", params.Unquote(c.subject))
}

func (s *interpreter) pairList(context.Context, call) error {
	pairings, err := peer.List(s.home)
	if err == nil {
		s.text(pairings.Table())
	}
	return err
}

func (s *interpreter) pairRevoke(_ context.Context, c call) error {
	err := peer.Revoke(s.home, peer.Name(params.Unquote(c.subject)))
	return s.acknowledge(err, "Revoked %s.", params.Unquote(c.subject))
}
