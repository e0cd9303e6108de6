package top

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/roce-host/roce-host/internal/text"
)

// These are control sequences of ECMA-48 and xterm.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[2K"
	clearBelow  = "\x1b[J"
)

// Watch redraws the table on a terminal until q or a signal, and leaves the terminal as it was.
func (m *Meter) Watch(ctx context.Context, screen *os.File, hostName string, interval time.Duration) error {
	ctx, quit := signal.NotifyContext(ctx, unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	defer quit()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	defer signal.Stop(resized)
	if before, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
		go func() {
			awaitQuit(os.Stdin)
			quit()
		}()
	}
	_, _ = screen.WriteString(enterScreen)
	defer func() { _, _ = screen.WriteString(leaveScreen) }()

	title := fmt.Sprintf("%s, every %s; q quits", text.Escape(hostName), interval)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var frame *Frame
	for {
		if err := draw(screen, title, frame); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case <-ticker.C:
			next, err := m.Next(ctx)
			if err != nil {
				return err
			}
			frame = &next
		}
	}
}

// quitKeys has Ctrl-C and Ctrl-D too, since raw mode passes them on as keys.
const quitKeys = "qQ\x03\x04"

// awaitQuit returns when one of the quitKeys is pressed, or the keyboard is gone.
func awaitQuit(keyboard io.Reader) {
	keys := make([]byte, 16)
	for {
		if n, err := keyboard.Read(keys); err != nil || bytes.ContainsAny(keys[:n], quitKeys) {
			return
		}
	}
}

// draw paints the whole screen. The frame is nil until the first interval has passed.
func draw(screen *os.File, title string, frame *Frame) error {
	width, height, err := term.GetSize(int(screen.Fd()))
	if err != nil || width == 0 { // A serial console has no size.
		width, height = 80, 24
	}
	lines := []string{title}
	if frame != nil {
		lines = append(lines, frame.Table(height-1)...)
	}
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%s%.*s", clearLine, width, line)
	}
	_, err = screen.WriteString(home + strings.Join(lines, "\r\n") + clearBelow)
	return err
}
