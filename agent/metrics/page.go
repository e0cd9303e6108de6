package metrics

import (
	"time"
)

// fresh bounds the cost of scrapes: however many there are, the NICs are asked no more often than this.
const fresh = time.Second

// A page is the metrics as text.
type page struct {
	text []byte
	made time.Time
}

// render returns the last page if it is younger than maxAge, and else makes a new one.
func (e *Exporter) render(maxAge time.Duration) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.page.made) < maxAge {
		return e.page.text, nil
	}
	text, err := e.collect().text()
	if err != nil {
		return nil, err
	}
	e.page = page{text, time.Now()}
	return e.page.text, nil
}
