package core

import (
	"sync"
)

// A Slot is the field or element of a model that holds a buffer.
type Slot struct {
	Load  func() *Tensor
	Store func(*Tensor)
}

// Slot returns the place of the buffer that was last seen on t's storage, or nil.
func (t *Tensor) Slot() *Slot { return t.storage.noted().slot.Load() }

// SetSlot notes that slot holds t, so that a checkpoint notices when it is assigned.
func (t *Tensor) SetSlot(slot *Slot) { t.storage.note().slot.Store(slot) }

// SetBuffers gives a parameter's leaf the buffers of the module around it, unless it has some.
func (l *Leaf) SetBuffers(slots *[]*Slot) { l.buffers.CompareAndSwap(nil, slots) }

// NoteBuffers tells a checkpoint under mode of those buffers. By its tensor alone it would miss
// one that was assigned since the model was last walked, or that is assigned and never read.
func (l *Leaf) NoteBuffers(mode *Mode) {
	slots := l.buffers.Load()
	if slots == nil {
		return
	}
	for _, run := range mode.runs() {
		for _, slot := range *slots {
			run.changes.noteSlot(slot)
		}
	}
}

// A journal holds the old values of what one run of a checkpointed function changes outside
// itself: storage that it writes in place, and buffers that it reads and then assigns.
type journal struct {
	mu        sync.Mutex
	storages  map[*Storage]oldStorage
	histories map[*Tensor]*Output
	slots     map[*Slot]*Tensor
	unchanged []*Slot // since they were noted, which may have been after an assignment
}

type oldStorage struct {
	*Storage // a copy
	version  uint64
}

func newJournal() *journal {
	return &journal{
		storages:  map[*Storage]oldStorage{},
		histories: map[*Tensor]*Output{}, slots: map[*Slot]*Tensor{},
	}
}

func (j *journal) noteSlot(slot *Slot) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, noted := j.slots[slot]; !noted {
		j.slots[slot] = slot.Load()
	}
}

// noteWrite comes before a write to root or a view of it.
func (j *journal) noteWrite(root *Tensor) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, noted := j.histories[root]; !noted {
		j.histories[root] = root.history.Load()
	}
	s := root.storage
	if _, noted := j.storages[s]; !noted && s.memory.Load() != nil {
		j.storages[s] = oldStorage{s.clone(), s.Version()}
	}
}

// close sets aside the buffers that were only read. The new values of the others outlive any scope.
func (j *journal) close() {
	for slot, old := range j.slots {
		if now := slot.Load(); now == old {
			delete(j.slots, slot)
			j.unchanged = append(j.unchanged, slot)
		} else if now != nil {
			now.storage.Keep()
			now.SetSlot(slot)
		}
	}
}

func (j *journal) empty() bool { return len(j.storages) == 0 && len(j.slots) == 0 }

// noteAll notes in j all that other has noted, with the values of now.
func (j *journal) noteAll(other *journal) {
	for root := range other.histories {
		j.noteWrite(root)
	}
	for slot := range other.slots {
		j.noteSlot(slot)
	}
}

// rewind puts the old values back.
func (j *journal) rewind() {
	for s, old := range j.storages {
		if s.memory.Load() != nil {
			s.unshare()
			s.backend.Copy(s.asBytes(), old.asBytes())
			s.version.Store(old.version)
		}
	}
	for root, history := range j.histories {
		root.history.Store(history)
	}
	for slot, old := range j.slots {
		slot.Store(old)
	}
}

// outliving returns saved on a storage of its own, if rewind would change it.
func (j *journal) outliving(saved Saved) Saved {
	if _, noted := j.storages[saved.storage]; !noted || saved.check("") != nil {
		return saved
	}
	t := &Tensor{
		layout: saved.tensor.layout, storage: saved.storage.clone(), dtype: saved.tensor.dtype,
	}
	t.history.Store(saved.tensor.History())
	return save(t)
}
