package state

import (
	"errors"
	"fmt"
	"os"

	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/host"
)

// RecordSchema is the version of the undo record's format.
const RecordSchema = 1

// A Record is what an apply found, for rollback to restore. Users keep it across upgrades: its format only grows.
type Record struct {
	Schema int          `json:"schema"`
	Ports  []PortRecord `json:"ports"`
	Saved  *Saved       `json:"saved,omitempty"` // nil if the apply saved no policy
}

// A PortRecord is what an apply found on one port.
type PortRecord struct {
	Name string `json:"name"` // for messages only
	host.Identity
	Device   *uint32       `json:"rdma_device,omitempty"` // the index of its RDMA device
	Settings setting.State `json:"settings"`
	NoUndo   []string      `json:"no_undo,omitempty"` // what the driver will not bring back
}

// Undo gives the record of the last apply that finished, or nil.
func (s *Store) Undo() (*Record, error) { return s.record(undoFile) }

// Unfinished gives the record of an apply that is under way or never finished, or nil.
func (s *Store) Unfinished() (*Record, error) { return s.record(unfinishedFile) }

func (s *Store) record(name file) (*Record, error) {
	r, exists, err := load[Record](s, name)
	switch {
	case err != nil || !exists:
		return nil, err
	case r.Schema > RecordSchema:
		return nil, fmt.Errorf("%s has schema %d, which a later roce-host wrote", s.path(name), r.Schema)
	case r.Schema != RecordSchema:
		return nil, fmt.Errorf("%s %w (it has no schema)", s.path(name), ErrDamaged)
	}
	return &r, nil
}

// SaveUnfinished is called before an apply's first write. Nil removes the record.
func (s *Store) SaveUnfinished(r *Record) error {
	if r == nil {
		return removeIfThere(s.path(unfinishedFile))
	}
	return save(s, unfinishedFile, r)
}

// Finish makes the unfinished record the one that rollback goes by.
func (s *Store) Finish() error { return os.Rename(s.path(unfinishedFile), s.path(undoFile)) }

// RemoveRecords is called after a rollback. A kill between its two removals leaves the record that was just used.
func (s *Store) RemoveRecords() error {
	return errors.Join(removeIfThere(s.path(undoFile)), removeIfThere(s.path(unfinishedFile)))
}
