package metrics

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

// mostConnections bounds the files and the memory that clients can take from the service.
const mostConnections = 64

// clients keeps a server at mostConnections. It makes room for a new connection by closing the one that has
// waited longest for its peer, so that idle or slow clients cannot keep a scrape in the queue.
type clients struct {
	mu sync.Mutex
	// waiting holds the connections whose peer has to send or to read next, the longest wait first.
	waiting []net.Conn
	// served counts the others, whose answer the server is making. They are never closed to make room.
	served int
	// answered is signalled when one of those has its answer.
	answered sync.Cond
}

func newClients() *clients {
	c := &clients{}
	c.answered.L = &c.mu
	return c
}

type connKey struct{}

func connOf(r *http.Request) net.Conn { return r.Context().Value(connKey{}).(net.Conn) }

// admit is the server's ConnContext. It blocks only while every connection is being served.
func (c *clients) admit(ctx context.Context, conn net.Conn) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.served >= mostConnections {
		c.answered.Wait()
	}
	if c.served+len(c.waiting) >= mostConnections {
		_ = c.waiting[0].Close()
		c.remove(c.waiting[0])
	}
	c.waiting = append(c.waiting, conn)
	return context.WithValue(ctx, connKey{}, conn)
}

// forgetClosed is the server's ConnState.
func (c *clients) forgetClosed(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.remove(conn)
	}
}

// beginAnswer keeps the request's connection open until endAnswer. It reports false if the connection has
// been closed to make room already.
func (c *clients) beginAnswer(r *http.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isOpen := c.remove(connOf(r))
	if isOpen {
		c.served++
	}
	return isOpen
}

// endAnswer comes before the answer is written, since a peer that does not read would block the write.
func (c *clients) endAnswer(r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.served--
	c.waiting = append(c.waiting, connOf(r))
	c.answered.Signal()
}

// remove takes a connection out of waiting, and reports whether it was there.
func (c *clients) remove(conn net.Conn) bool {
	at := slices.Index(c.waiting, conn)
	if at >= 0 {
		c.waiting = slices.Delete(c.waiting, at, at+1)
	}
	return at >= 0
}
