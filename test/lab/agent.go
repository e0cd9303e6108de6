package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/roce-host/roce-host/test/lab/protocol"
)

const commandTimeout = 2 * time.Minute

// agent is the connection to the program that runs commands in a guest. It outlasts a reboot.
type agent struct {
	booted chan struct{} // receives once for each boot
	gone   chan struct{} // closed when QEMU has ended

	requests *json.Encoder
	mu       sync.Mutex
	lastID   int
	running  map[int]*process
}

// process is a command in a guest.
type process struct {
	agent          *agent
	request        protocol.Request
	stdout, stderr io.Writer
	exited         chan int
}

func newAgent(port io.ReadWriteCloser) *agent {
	a := &agent{
		booted: make(chan struct{}, 1), gone: make(chan struct{}),
		requests: json.NewEncoder(port), running: map[int]*process{},
	}
	go func() {
		defer close(a.gone)
		defer port.Close()
		lines := bufio.NewScanner(port)
		lines.Buffer(nil, 1<<20)
		for lines.Scan() {
			// A line is broken only where a reboot cut it short.
			var event protocol.Event
			if json.Unmarshal(lines.Bytes(), &event) == nil {
				a.deliver(event)
			}
		}
	}()
	return a
}

func (a *agent) deliver(event protocol.Event) {
	if event.ID == protocol.Booted {
		a.booted <- struct{}{}
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.running[event.ID]
	if p == nil {
		return
	}
	if p.stdout != nil {
		_, _ = p.stdout.Write(event.Stdout)
		_, _ = p.stderr.Write(event.Stderr)
	}
	if event.Exited {
		delete(a.running, event.ID)
		p.exited <- event.Status
	}
}

// start begins a command, whose output is dropped if the writers are nil.
func (a *agent) start(request protocol.Request, stdout, stderr io.Writer) *process {
	a.mu.Lock()
	a.lastID++
	request.ID = a.lastID
	p := &process{agent: a, request: request, stdout: stdout, stderr: stderr, exited: make(chan int, 1)}
	a.running[request.ID] = p
	a.mu.Unlock()
	a.send(request)
	return p
}

func (a *agent) send(request protocol.Request) {
	_ = a.requests.Encode(request) // wait reports a guest that is gone.
}

// run runs one of the lab's own commands, which must succeed.
func (a *agent) run(args ...string) error {
	var output bytes.Buffer
	if err := a.start(protocol.Request{Args: args}, &output, &output).succeed(commandTimeout); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// sh is run for a shell script, whose arguments begin at $0.
func (a *agent) sh(script string, args ...string) error {
	return a.run(append([]string{"sh", "-ec", script}, args...)...)
}

func (p *process) signal(signal syscall.Signal) {
	p.agent.send(protocol.Request{ID: p.request.ID, Signal: signal})
}

// wait returns the exit status. Nothing is written to the outputs afterwards.
func (p *process) wait(timeout time.Duration) (int, error) {
	defer func() {
		p.agent.mu.Lock()
		defer p.agent.mu.Unlock()
		delete(p.agent.running, p.request.ID)
	}()
	select {
	case status := <-p.exited:
		if status == protocol.NotStarted {
			return status, fmt.Errorf("cannot start %s", p.request.Args[0])
		}
		return status, nil
	case <-p.agent.gone:
		return 0, errors.New("the guest has died")
	case <-time.After(timeout):
		p.signal(syscall.SIGKILL)
		return 0, fmt.Errorf("%s still ran after %v", p.request.Args[0], timeout)
	}
}

func (p *process) succeed(timeout time.Duration) error {
	status, err := p.wait(timeout)
	if err == nil && status != 0 {
		return fmt.Errorf("%s: exit status %d", strings.Join(p.request.Args, " "), status)
	}
	return err
}
