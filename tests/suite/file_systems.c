/* Stands in for other machines, through LD_PRELOAD.

   Every flock is granted, as where a lock covers one node. With NO_LOCKS set there are none, and
   with NO_FSYNC set to an errno, fsync fails with it. With FAKE_PROC set to a folder, the
   process's cgroup and mountinfo are read from there. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation) {
    errno = ENOSYS;
    return getenv("NO_LOCKS") ? -1 : 0;
}

int fsync(int file) {
    const char *failure = getenv("NO_FSYNC");
    if (!failure) return syscall(SYS_fsync, file);
    errno = atoi(failure);
    return -1;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);

    char fake[4096];
    const char *folder = getenv("FAKE_PROC"), *name = strrchr(path, '/');
    if (folder && !strncmp(path, "/proc/", 6) &&
        (!strcmp(name, "/cgroup") || !strcmp(name, "/mountinfo"))) {
        snprintf(fake, sizeof fake, "%s%s", folder, name);
        path = fake;
    }
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
