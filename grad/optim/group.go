package optim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
)

// A Selector chooses the parameters of a [Group]. It is asked once for each key
// of a tied parameter. One that is divided among ranks shows its whole shape, and no values.
type Selector func(key string, p *grad.Parameter) bool

// Under selects the parameters at or below any of paths, such as "blocks.0".
func Under(paths ...string) Selector {
	return func(key string, _ *grad.Parameter) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			return key == path || strings.HasPrefix(key, path+".")
		})
	}
}

var (
	grouping  = newSetting[group]("Group")
	groupRate = newSetting[float64]("Rate")
)

// Group gives the selected parameters options of their own, on top of the others.
// A group that selects nothing, or a parameter that two groups select, is refused.
func Group(selects Selector, opts ...Option) Option {
	return grouping.option(group{selects: selects, opts: opts})
}

// Rate gives a [Group] a learning rate of its own. When the optimizer's rate
// changes, this one changes in proportion.
func Rate(v float64) Option { return groupRate.option(v) }

type group struct {
	selects  Selector
	opts     []Option
	settings *settings
	used     bool
}

// settings are the hyperparameters of one group, or of the parameters that are in none.
type settings struct {
	rule      rule
	rateRatio float64 // to the optimizer's rate
	maximize  bool
}

func (s *settings) options() []destination {
	return append(s.rule.options(), maximize.into(&s.maximize))
}

// set reads opts into s, or into one of more, and checks the result.
func (s *settings) set(opts []Option, more ...destination) error {
	if err := readOptions(opts, append(s.options(), more...)); err != nil {
		return err
	}
	return s.rule.check()
}

// configure turns options into the common settings and those of each group.
func (o *Optimizer) configure(opts []Option) (common *settings, groups []group, err error) {
	common = &settings{rule: o.algorithm.newRule(), rateRatio: 1}
	err = common.set(opts, grouping.appendTo(&groups), retuned.into(&o.retuned))
	if err != nil {
		return nil, nil, err
	}
	for i, g := range groups {
		if g.selects == nil {
			return nil, nil, fmt.Errorf("group %d has no selector", i)
		}
		if groups[i].settings, err = o.groupSettings(common, g.opts); err != nil {
			return nil, nil, fmt.Errorf("group %d: %w", i, err)
		}
	}
	return common, groups, nil
}

// groupSettings returns the values of common, changed by opts.
func (o *Optimizer) groupSettings(common *settings, opts []Option) (*settings, error) {
	var inherited []Option
	for _, d := range common.options() {
		inherited = append(inherited, Option{d.key, d.load()})
	}
	s := &settings{rule: o.algorithm.newRule(), rateRatio: 1}
	rate := -1.0 // none, since Rate refuses a negative one
	if err := s.set(append(inherited, opts...), groupRate.into(&rate)); err != nil {
		return nil, err
	}
	if rate >= 0 {
		s.rateRatio = rate / o.rate
	}
	if checkRate(s.rateRatio) != nil {
		return nil, errors.New(
			"a group's rate is kept as a ratio to the optimizer's, so that cannot be 0")
	}
	return s, nil
}

// settingsFor returns the settings of the group that selects entry, and marks that group as used.
func settingsFor(entry module.Entry, common *settings, groups []group) (*settings, error) {
	chosen, first := common, 0
	for i, g := range groups {
		selects := func(key string) bool { return g.selects(key, entry.Parameter) }
		if !slices.ContainsFunc(entry.Keys, selects) {
			continue
		}
		if chosen != common {
			return nil, fmt.Errorf("parameter %q is in groups %d and %d",
				strings.Join(entry.Keys, " = "), first, i)
		}
		chosen, first, groups[i].used = g.settings, i, true
	}
	return chosen, nil
}
