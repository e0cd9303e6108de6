package iface

import (
	"cmp"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/syntax/cli"
)

// An Object is what every named map or policy has. A dialect's own types embed it.
type Object struct {
	Line   fabric.Line // of its first definition
	Doubts Doubts
}

func (o *Object) object() *Object { return o }

// object is a pointer to a struct that embeds Object.
type object[T any] interface {
	*T
	object() *Object
}

// Define follows a line that opens the named object, which it returns and makes current.
// Negated, the line deletes the object, and Define returns nil.
func Define[T any, P object[T]](current **Object, table *cli.Table[T], name string, l *cli.Line) P {
	defined := P(table.Define(l, name))
	if defined != nil {
		*current = defined.object()
		(*current).Line = cmp.Or((*current).Line, LineOf(l))
	}
	return defined
}

// A Resolver follows the references of one port, or of one policy, and gathers their doubts.
type Resolver struct {
	Switch *fabric.Switch
	Doubts Doubts
}

// Follow returns the object that name refers to, or nil if there is none. A
// switch refuses to attach what is not defined, so the file is then a part of
// the configuration, and steps are undetermined. Kind is the
// vendor's word for such an object, for the warning.
func Follow[T any, P object[T]](r *Resolver, table *cli.Table[T], name Name, kind string, steps fabric.Step) P {
	if name.Value == "" {
		return nil
	}
	found := P(table.Get(name.Value))
	if found == nil {
		r.Doubts.Undefined(r.Switch, name, kind, steps)
		return nil
	}
	r.Doubts.Merge(&found.object().Doubts)
	return found
}
