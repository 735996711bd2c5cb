package web

import "net/http"

const (
	largestBody       = 4 << 10
	failuresPerSecond = 20
	costlyPerSecond   = 20
)

var safetyHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	// With no-referrer, a form's Origin would be null.
	"Referrer-Policy": "same-origin",
	"Cache-Control":   "no-store",
}

// guarded applies the rules that hold before it matters who asks.
func guarded(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safetyHeaders {
			w.Header().Set(name, value)
		}
		// The library lets all reads pass. Here only the page may be reached by another site's link.
		judged := *r
		if r.URL.Path != "/" && r.URL.Path != "/healthz" {
			judged.Method = http.MethodPost
		}
		switch {
		case protection.Check(&judged) != nil:
			refuse(w, crossSite.because("a request from another site's page is refused"))
		case r.ContentLength > largestBody:
			w.Header().Set("Connection", "close")
			refuse(w, tooLarge.because("a request's body may have %d bytes at most", largestBody))
		default:
			r.Body = http.MaxBytesReader(w, r.Body, largestBody)
			next.ServeHTTP(w, r)
		}
	})
}
