package kit

import (
	"slices"
	"strings"
)

// An Option changes a default of a layer. Of two for one setting the later wins.
// It is the same type as nnlayers.Option.
type Option struct {
	key   *key
	value any // of the type that its Setting has
}

// A Setting is something about a layer that an option can change, with values of type T.
// Settings are told apart by identity. The name serves error messages only.
type Setting[T any] struct{ *key }

// A Key is a [Setting] of any type.
type Key interface{ identity() *key }

type key struct {
	name     string
	excludes []Key
}

func (k *key) identity() *key { return k }

// NewSetting declares a setting. Name it after the function that makes its option, and list as
// excludes the settings that it would leave without effect, as NoBias does BiasInit.
func NewSetting[T any](name string, excludes ...Key) Setting[T] {
	return Setting[T]{&key{name, slices.Clone(excludes)}}
}

// Option returns the option that gives s this value.
func (s Setting[T]) Option(value T) Option { return Option{s.key, value} }

// Into accepts the option of s, and has [Read] store its value in field. Without the option,
// field keeps the default that it holds.
func (s Setting[T]) Into(field *T) Accepted {
	return Accepted{{s.key, func(value any) { *field, _ = value.(T) }}}
}

// Accepted lists settings that a constructor takes, each with the place for its value.
// Join two lists with slices.Concat.
type Accepted []destination

type destination struct {
	key   *key
	store func(value any)
}

// Read stores the value of each option. It fails, in the constructor's name, if an option is not
// accepted or if another excludes it. A layer with parameters or a stream calls [Builder.Read].
func Read(constructor string, options []Option, accepted ...Accepted) {
	all := slices.Concat(accepted...)
	for _, option := range options {
		Need(option.key != nil, constructor, "an option is the zero Option")
		i := slices.IndexFunc(all, func(d destination) bool { return d.key == option.key })
		if i < 0 {
			all.refuse(constructor, option.key.name)
		}
		all[i].store(option.value)
	}
	for _, option := range options {
		for _, other := range options {
			if slices.ContainsFunc(option.key.excludes, other.sets) {
				Fail(constructor, nil, "the option %s does not apply with %s",
					other.key.name, option.key.name)
			}
		}
	}
}

func (o Option) sets(setting Key) bool { return o.key == setting.identity() }

func (a Accepted) refuse(constructor, option string) {
	var names []string
	for _, d := range a {
		names = append(names, d.key.name)
	}
	Need(!slices.Contains(names, option), constructor,
		"the option %s is another package's; use the one declared beside this layer", option)
	Fail(constructor, nil, "the option %s does not apply; it takes %s",
		option, strings.Join(names, ", "))
}
