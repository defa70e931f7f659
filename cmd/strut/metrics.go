package main

import (
	"cmp"
	"path/filepath"

	"github.com/strut/strut/nnlayers/zoo/lm"
	"github.com/strut/strut/state/metrics"
)

// recorder keeps a run's TensorBoard events and its loss curve in its folder. A failure
// does not stop the training; close reports the first.
type recorder struct {
	run    *lm.Run
	first  int          // the first step that this process takes
	log    *metrics.Log // opened by the first report, when the folder is known to be this run's
	failed error
}

func newRecorder(run *lm.Run) *recorder { return &recorder{run: run, first: run.Steps() + 1} }

func (r *recorder) record(report lm.Report) {
	if r.log == nil {
		log, err := metrics.NewLog(r.run.Folder(), r.first)
		if err != nil {
			r.failed = cmp.Or(r.failed, err)
			return
		}
		r.log = log
	}
	if report.Tokens > 0 {
		r.failed = cmp.Or(r.failed, r.log.Scalar("loss/train", report.Steps, report.Loss))
	} else {
		r.failed = cmp.Or(r.failed, r.log.Scalar("loss/valid", report.Steps, report.Loss), r.plot())
	}
}

func (r *recorder) plot() error {
	train, valid := metrics.Curve{Name: "training"}, metrics.Curve{Name: "validation"}
	train.Steps, train.Values = r.run.TrainLosses()
	valid.Steps, valid.Values = r.run.ValidLosses()
	return metrics.Plot(filepath.Join(r.run.Folder(), "loss.svg"), "loss", train, valid)
}

func (r *recorder) close() error {
	if r.log == nil {
		return r.failed
	}
	return cmp.Or(r.failed, r.plot(), r.log.Close())
}
