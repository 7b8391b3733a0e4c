package store

import "golang.org/x/sys/unix"

// releasePages takes a read-only mapping's pages out of the process. They stay in the kernel's cache.
func releasePages(address uintptr, size int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, address, uintptr(size), unix.MADV_DONTNEED) // It is only advice.
}
