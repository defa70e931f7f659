package hub

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const mostRetries, longestWait = 5, 5 * time.Minute

// firstWait doubles with each retry. Tests shorten it.
var firstWait = 250 * time.Millisecond

// retry repeats attempt while it fails in a way that may pass. Progress renews the retries.
func retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	waits := &backoff.ExponentialBackOff{
		InitialInterval: firstWait, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: longestWait,
	}
	retries := 0
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		progressed, err := attempt()
		if err == nil {
			return none, nil
		}
		if progressed {
			retries = 0
			waits.Reset()
		}
		if retries++; retries > mostRetries || !mayPass(err) {
			return none, backoff.Permanent(err)
		}
		if s, ok := errors.AsType[*statusError](err); ok && s.wait != nil {
			return none, &backoff.RetryAfterError{Duration: *s.wait}
		}
		return none, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0))
	return err
}

func mayPass(err error) bool {
	if s, ok := errors.AsType[*statusError](err); ok {
		return s.transient() && (s.wait == nil || *s.wait <= longestWait)
	}
	_, onDisk := errors.AsType[*fs.PathError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !onDisk && !untrusted && !errors.Is(err, errNotTheHub) && !errors.Is(err, errWrongContent)
}
