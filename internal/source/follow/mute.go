package follow

import "time"

// mutedGap is how often a muted folder is listed.
const mutedGap = 2 * time.Second

// isChatter holds for the folder of a busy container that has shown no agent. A watch there would
// wake llmtail for each line, where a listing now and then reads thousands at once.
func (d *folder) isChatter() bool {
	isBusy := false
	for _, l := range d.logs {
		if l.IsRecognised {
			return false
		}
		isBusy = isBusy || l.active != nil && (l.active.origin.Container != "" || l.active.origin.ContainerID != "")
	}
	return isBusy
}

func (f *Follower) isMuted(d *folder) bool {
	_, isMuted := f.muted[d]
	return isMuted
}

func (f *Follower) mute(d *folder) {
	if !f.isMuted(d) {
		if d.isWatched {
			f.watcher.remove(d.path)
		}
		f.muted[d] = f.now
	}
}

// listMuted also gives a folder its watch back, through the listing, once it is quiet or shows an agent.
func (f *Follower) listMuted() {
	for d, listedAt := range f.muted {
		if f.isDue(listedAt, listedAt.Add(mutedGap)) || !d.isChatter() {
			f.muted[d] = f.now
			f.queueListing(d)
		}
	}
}
