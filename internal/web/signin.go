package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"strait/internal/event"
	"strait/internal/home"
	"strait/internal/web/ui"
)

type roleKey struct{}

// roleOf is for handlers behind authenticated.
func roleOf(r *http.Request) Role {
	role, _ := r.Context().Value(roleKey{}).(Role)
	return role
}

// tokens reads them for each request, so that a replacement counts at once. If they cannot be read, nobody is let in.
func (s *site) tokens() tokens {
	t, err := tokenFile(s.Home).Load()
	if err != nil && !home.Missing(err) && s.complaints.allow(time.Now()) {
		s.Log.Warn(event.Web, "The dashboard lets nobody in, as its tokens cannot be read: %v.", err)
	}
	return t
}

func (s *site) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var role Role
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		bearer := strings.EqualFold(scheme, "Bearer") // another scheme may be a proxy's
		if bearer {
			role = s.tokens().bearer(strings.TrimSpace(token))
		} else if cookie, err := r.Cookie(s.cookieName); err == nil {
			role = s.tokens().session(cookie.Value, time.Now())
		}
		if role != "" {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), roleKey{}, role)))
			return
		}
		if bearer && !s.noteFailure(w, r) {
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="Strait"`)
		if r.Method == http.MethodGet && (r.URL.Path == "/" || strings.Contains(r.Header.Get("Accept"), "text/html")) {
			ui.SignIn(w, false)
			return
		}
		refuse(w, unauthorized.because(`this needs a valid token in "Authorization: Bearer". "strait web token" prints one`))
	})
}

// noteFailure counts a wrong token, and answers the request itself if there are too many. A right token is never held up by that.
func (s *site) noteFailure(w http.ResponseWriter, r *http.Request) (unanswered bool) {
	now := time.Now()
	if s.complaints.allow(now) {
		s.Log.Warn(event.Web, "The dashboard refused a wrong token from %s. Others in the next minute are not logged.", r.RemoteAddr)
	}
	if unanswered = s.failures.allow(now); !unanswered {
		refuse(w, tooMany.because("more than %d wrong tokens have come in a second", failuresPerSecond))
	}
	return unanswered
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimSpace(r.PostFormValue("token"))
	if s.tokens().bearer(token) == "" {
		if s.noteFailure(w, r) {
			ui.SignIn(w, true)
		}
		return
	}
	s.setCookie(w, r, newSession(token, time.Now().Add(sessionLife).Unix()), int(sessionLife.Seconds()))
	// The form was shown in the place of what was asked for.
	back := "/"
	if asked, err := url.Parse(r.Referer()); err == nil && (asked.Path == "/metrics" || strings.HasPrefix(asked.Path, "/api/v1/")) {
		back = (&url.URL{Path: asked.Path, RawQuery: asked.RawQuery}).String()
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, r, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s *site) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"), // a proxy may do the TLS
	})
}

// cookieName differs between homes, as a browser sends a host's cookies to all its ports.
func cookieName(h home.Home) string {
	sum := sha256.Sum256([]byte(h.ID()))
	return fmt.Sprintf("strait_%x", sum[:6])
}
