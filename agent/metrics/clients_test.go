package metrics

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const scrapeRequest = "GET /metrics HTTP/1.1\r\nHost: gpu1\r\n\r\n"

// A pipeListener accepts connections in memory. They have no buffer, so a peer that does not read blocks
// the first write, and their deadlines follow the test's clock.
type pipeListener struct {
	arrivals chan net.Conn
	open     atomic.Int32 // the server's ends that are not closed
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c *countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (l *pipeListener) Accept() (net.Conn, error) {
	conn, isOpen := <-l.arrivals
	if !isOpen {
		return nil, net.ErrClosed
	}
	l.open.Add(1)
	return &countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

func (l *pipeListener) Close() error {
	close(l.arrivals)
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// send connects, and sends text as far as the server takes it.
func (l *pipeListener) send(t *testing.T, text string) net.Conn {
	client, server := net.Pipe()
	t.Cleanup(func() { client.Close() })
	l.arrivals <- server
	if text != "" {
		_, _ = io.WriteString(client, text)
	}
	synctest.Wait()
	return client
}

func servePipes(t *testing.T, e *Exporter) *pipeListener {
	listener := &pipeListener{arrivals: make(chan net.Conn)}
	go func() { _ = e.serve(t.Context(), listener) }()
	return listener
}

func readAnswer(t *testing.T, conn net.Conn) string {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestIdleAndSlowClientsDelayNoScrape(t *testing.T) {
	for name, sent := range map[string]string{
		"silent":         "",
		"half a request": "GET /metrics HTTP/1.1\r\nHo",
		"half a body":    "GET /metrics HTTP/1.1\r\nHost: gpu1\r\nContent-Length: 9\r\n\r\nhalf",
		"not reading":    scrapeRequest,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, _, _ := newExporter(t)
				listener, start := servePipes(t, e), time.Now()
				for range 3 * mostConnections {
					listener.send(t, sent)
				}
				expectLines(t, readAnswer(t, listener.send(t, scrapeRequest)), "roce_host_ports 2")
				if waited, open := time.Since(start), listener.open.Load(); waited != 0 || open != mostConnections {
					t.Errorf("the scrape took %s, with %d connections open", waited, open)
				}
				// The server lingers a moment over a connection whose request it has not read whole.
				time.Sleep(2 * requestTimeout)
			})
		})
	}
}

func TestAScrapeThatWaitsForTheNICsIsNotClosedToMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _, _ := newExporter(t)
		_, release := blockReadings(e)
		defer close(release)
		listener := servePipes(t, e)
		scrape := listener.send(t, scrapeRequest)
		for range 3 * mostConnections {
			listener.send(t, "")
		}
		expectLines(t, readAnswer(t, scrape), "roce_host_read_failed 1", "roce_host_ports 2")
	})
}

func TestANewClientWaitsWhileAllAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClients()
		connect := func() *http.Request {
			conn, _ := net.Pipe()
			return new(http.Request).WithContext(c.admit(context.Background(), conn))
		}
		var request *http.Request
		for range mostConnections {
			request = connect()
			c.beginAnswer(request)
		}
		var admitted atomic.Bool
		go func() { admitted.Store(c.beginAnswer(connect())) }()
		synctest.Wait()
		if admitted.Load() {
			t.Error("a client was admitted past the limit")
		}
		c.endAnswer(request)
		synctest.Wait()
		if !admitted.Load() || c.beginAnswer(request) {
			t.Error("the new client did not take the place of the one that has its answer")
		}
	})
}
