package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/roce-host/roce-host/test/lab/protocol"
)

const (
	// commandGroup holds every command and its descendants, so that none outlives its test.
	commandGroup = "/sys/fs/cgroup/lab"
	userID       = 1000
)

type server struct {
	cgroup *os.File

	mu      sync.Mutex
	events  *json.Encoder
	running map[int]*os.Process
}

func serve() error {
	ports, _ := filepath.Glob("/dev/vport*")
	if len(ports) != 1 {
		return fmt.Errorf("want one virtio serial port, have %q", ports)
	}
	port, err := os.OpenFile(ports[0], os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(commandGroup, 0o755); err != nil {
		return err
	}
	cgroup, err := os.Open(commandGroup)
	if err != nil {
		return err
	}
	s := &server{cgroup: cgroup, events: json.NewEncoder(port), running: map[int]*os.Process{}}

	// The newline ends any line that a reboot cut short.
	fmt.Fprintln(port)
	s.send(protocol.Event{ID: protocol.Booted})
	for requests := json.NewDecoder(port); ; {
		var req protocol.Request
		if err := requests.Decode(&req); err != nil {
			return err
		}
		if req.Signal != 0 {
			s.signal(req)
		} else {
			s.start(req)
		}
	}
}

func (s *server) send(event protocol.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Exited {
		delete(s.running, event.ID)
	}
	_ = s.events.Encode(event) // The host is gone, and the guest with it.
}

func (s *server) signal(req protocol.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if process := s.running[req.ID]; process != nil {
		_ = syscall.Kill(-process.Pid, req.Signal) // It may just have ended.
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func (s *server) start(req protocol.Request) {
	cmd := exec.Command(req.Args[0], req.Args[1:]...)
	cmd.Dir = req.Dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOME=/root"}, req.Env...)
	cmd.Stdout = writerFunc(func(p []byte) { s.send(protocol.Event{ID: req.ID, Stdout: p}) })
	cmd.Stderr = writerFunc(func(p []byte) { s.send(protocol.Event{ID: req.ID, Stderr: p}) })
	cmd.WaitDelay = time.Second // A daemon may keep the pipes open.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setpgid:     true,
		UseCgroupFD: req.Args[0] != "agent", // The sweep must survive itself.
		CgroupFD:    int(s.cgroup.Fd()),
	}
	if req.Unprivileged {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: userID, Gid: userID}
		cmd.Env = append(cmd.Env, "HOME=/home/user")
	}
	if err := cmd.Start(); err != nil {
		s.send(protocol.Event{ID: req.ID, Stderr: fmt.Appendln(nil, err), Exited: true, Status: protocol.NotStarted})
		return
	}
	s.mu.Lock()
	s.running[req.ID] = cmd.Process
	s.mu.Unlock()
	go func() { s.send(protocol.Event{ID: req.ID, Exited: true, Status: shellStatus(cmd.Wait())}) }()
}

func shellStatus(err error) int {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
