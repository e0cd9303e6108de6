package agent

import (
	"errors"
	"reflect"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/host"
)

// storedState is the service's last good reading of the store, from which it rebuilds a file that is lost.
type storedState struct {
	generation state.Generation
	doubts     plan.DoubtsByPort
	deferrals  plan.Deferrals
	// knowsDeferrals is false until they have been read, and again once a command may have replaced them.
	knowsDeferrals bool
}

const rebuiltFromMemory = "it is rebuilt"

// isLost reports whether a file has to be rebuilt: it is damaged, or it is gone though it had something to say.
func (s *Service) isLost(exists, hadContent bool, err error) bool {
	if errors.Is(err, state.ErrDamaged) {
		s.log.errors(rebuiltFromMemory, err)
		return true
	}
	return err == nil && !exists && hadContent
}

// readGeneration notes when a command has saved a policy. A lost file is no save: the policy may be in mid-edit.
func (s *Service) readGeneration() error {
	generation, exists, err := s.Store.Generation()
	switch {
	case s.isLost(exists, s.stored.generation != 0, err):
		return s.Store.SaveGeneration(s.stored.generation)
	case err == nil && generation != s.stored.generation:
		s.stored.generation, s.stored.knowsDeferrals = generation, false
		s.reread = s.reread || s.followsStore()
	}
	return err
}

func (s *Service) readDoubts() error {
	doubts, exists, err := s.Store.Doubts()
	isLost := s.isLost(exists, len(s.stored.doubts) > 0, err)
	if s.stored.doubts == nil || err == nil && !isLost {
		s.stored.doubts = doubts
	}
	if isLost {
		return s.Store.SaveDoubts(s.stored.doubts)
	}
	return err
}

// readDeferrals holds every disruptive change if the deferrals are lost and were never seen.
func (s *Service) readDeferrals(h *host.Host) error {
	deferrals, exists, err := s.Store.Deferrals()
	hadContent := s.stored.knowsDeferrals && len(s.stored.deferrals) > 0
	if !s.isLost(exists, hadContent, err) {
		if err == nil {
			s.stored.deferrals, s.stored.knowsDeferrals = deferrals, true
		}
		return err
	}
	if !s.stored.knowsDeferrals {
		s.stored.deferrals, s.stored.knowsDeferrals = plan.DeferAll(h), true
	}
	return s.Store.SaveDeferrals(s.stored.deferrals)
}

// updateDeferrals stores what the comparisons have shown of them. They were made for the saved policy, so a service
// that keeps another one honours them, but leaves them as they are.
func (s *Service) updateDeferrals(p *plan.Plan) error {
	remaining := p.Deferrals()
	if len(s.stored.deferrals) == 0 || reflect.DeepEqual(remaining, s.stored.deferrals) {
		return nil
	}
	s.stored.deferrals = remaining
	if !s.followsStore() {
		return nil
	}
	return s.Store.SaveDeferrals(remaining)
}
