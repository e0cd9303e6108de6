package setting

import (
	"encoding/json"
	"maps"

	"github.com/roce-host/roce-host/internal/finding"
)

// A State has the values of some of a port's settings, in the form in which they are stored.
type State map[finding.ID]json.RawMessage

// Of returns the values of one bundle.
func (s State) Of(bundle Bundle) State {
	part := State{}
	for id, value := range s {
		if bundle.has(id) {
			part[id] = value
		}
	}
	return part
}

// Or returns the values of s, and those of other for the settings that s lacks.
func (s State) Or(other State) State {
	both := State{}
	maps.Copy(both, other)
	maps.Copy(both, s)
	return both
}

// storedIn returns the setting's value in a State, or the zero value if the State has none that can be read.
func (k key[T]) storedIn(state State) (value T) {
	_ = json.Unmarshal(state[k.id()], &value)
	return value
}

// stored returns a value in the form in which a State has it.
func stored(value any) json.RawMessage {
	// Values are numbers, strings, and structs and maps of them, which always encode.
	encoded, _ := json.Marshal(value)
	return encoded
}
