package host

// An Identity tells a port from the others, whatever it is called. The index changes when the driver recreates it.
type Identity struct {
	Bus   string `json:"bus"`
	MAC   string `json:"mac"`
	Index int    `json:"index"`
}

// Identity returns the port's identity.
func (p *Port) Identity() Identity { return Identity{p.Driver.Bus, p.PermanentMAC.String(), p.Index} }

// Is reports whether two identities are of one port. The bus address is missing whenever the driver could not be
// asked for it.
func (id Identity) Is(other Identity) bool {
	sameBus := id.Bus == other.Bus || id.Bus == "" || other.Bus == ""
	return sameBus && id.MAC == other.MAC && id.Index == other.Index
}

// Hardware is the part of an identity that outlasts a reload of the driver.
func (id Identity) Hardware() Identity {
	if id.Bus != "" && id.MAC != "" {
		id.Index = 0
	}
	return id
}
