package hub

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// Values of the header X-Error-Code.
const entryNotFound, revisionNotFound, gatedRepo = "EntryNotFound", "RevisionNotFound", "GatedRepo"

// rateLimit finds the seconds until requests are taken again.
var rateLimit = regexp.MustCompile(`r=0;\s*t=(\d+)`)

// A statusError is an answer that refuses a request.
type statusError struct {
	status                int
	code, message, commit string
	wait                  *time.Duration // before the next try, if the server asks for it
}

func newStatusError(response *http.Response) *statusError {
	h := response.Header
	s := &statusError{
		status: response.StatusCode, code: h.Get("X-Error-Code"), message: h.Get("X-Error-Message"),
		commit: h.Get(commitHeader),
	}
	wait := h.Get("Retry-After")
	if match := rateLimit.FindStringSubmatch(h.Get("RateLimit")); match != nil {
		wait = match[1]
	}
	if seconds, err := strconv.ParseUint(wait, 10, 31); err == nil {
		s.wait = new(time.Duration(seconds) * time.Second)
	}
	return s
}

func (s *statusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", s.status, http.StatusText(s.status))
	if s.message != "" {
		text += fmt.Sprintf(": %.200q", s.message)
	}
	return text
}

func (s *statusError) transient() bool {
	return s.status >= http.StatusInternalServerError ||
		s.status == http.StatusTooManyRequests || s.status == http.StatusRequestTimeout
}

// suggestsAbsent is also true of a bare 404, which may be a mirror's answer or a proxy's mistake.
func (s *statusError) suggestsAbsent() bool {
	return s.status == http.StatusNotFound && (s.code == "" || s.code == entryNotFound)
}

func (s *statusError) provesAbsent() bool {
	return s.code == entryNotFound && commitHash.MatchString(s.commit)
}

// explain says what to do about a refusal.
func (c client) explain(s *statusError, revision string) error {
	token := "set HF_TOKEN"
	if c.tokenWithheld {
		token = "unset HF_HUB_DISABLE_IMPLICIT_TOKEN and set HF_TOKEN"
	}
	switch {
	case s.code == gatedRepo:
		return fmt.Errorf("the model is gated (%w); ask for access at %s/%s, then %s to your token",
			s, c.endpoint, c.name, token)
	case s.code == revisionNotFound:
		return fmt.Errorf("the model has no branch, tag or commit %q (%w)", revision, s)
	case s.message == "Invalid credentials in Authorization header":
		return fmt.Errorf("the token is not valid (%w); set HF_TOKEN to a current one", s)
	case s.status == http.StatusUnauthorized || s.status == http.StatusNotFound:
		// The hub does not tell an unknown model from a private one.
		return fmt.Errorf("there is no such folder, and %s has no such model at revision %q (%w); "+
			"check the name, and %s for a private model", c.endpoint, revision, s, token)
	}
	return fmt.Errorf("%s refuses the request (%w); check the name, and %s if the model needs it",
		c.endpoint, s, token)
}
