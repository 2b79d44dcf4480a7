#include "symbol/copier.h"

#include "base/cache_folder.h"
#include "base/file_status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define USUAL_LIMIT (UINT64_C(2) << 30)
#define MOST_SPARED (UINT64_C(1) << 30)

enum {
    BUFFER_SIZE = 64 << 10,
    PIECE_SIZE = 1 << 20,
    SPARED_PART = 20,
};

/* A pid would not do: containers that share a cache have the same ones. */
static struct file_path draft_path(const struct copier *copier, const struct copy_job *job)
{
    unsigned id = (unsigned)copier->symbols->recording_id;
    return copy_path(copier->symbols, job->key, path_of(".draft%u", id).text);
}

static void end_job(struct copier *copier, struct copy_job *job, const char *failure)
{
    if (job->draft >= 0) {
        close(job->draft);
        unlink(draft_path(copier, job).text);
    }
    close(job->fd);
    if (failure && job->only_source)
        warnings_add(&copier->symbols->notes, "cannot keep %s for the report's names: %s",
                     job->only_source, failure);
    else if (failure && copier->symbols->copies && cache_limit(USUAL_LIMIT))
        warnings_add(&copier->symbols->notes,
                     "some names will not outlast a rebuild, because a copy could not be kept: %s",
                     failure);
}

/* A stripped file has the build id of the whole one, so the larger of the two is kept. */
static bool is_kept(const struct copier *copier, const struct copy_job *job)
{
    struct stat copy;
    return stat(copy_find(copier->symbols, job->key, job->suffix).text, &copy) == 0 &&
           copy.st_size >= job->status.st_size;
}

static bool was_overwritten(const struct copy_job *job)
{
    struct stat now;
    return !job->may_grow && (fstat(job->fd, &now) < 0 || now.st_size != job->status.st_size ||
                              modified_ns(&now) != modified_ns(&job->status));
}

/* The last of a disk is left to the recording and to the program. */
static bool disk_has_room(const struct copier *copier, const struct copy_job *job)
{
    struct statvfs disk;
    if (statvfs(copier->symbols->copies, &disk) < 0 || !disk.f_blocks)
        return true;
    uint64_t spared = (uint64_t)disk.f_blocks * disk.f_frsize / SPARED_PART;
    return (uint64_t)disk.f_bavail * disk.f_frsize >=
           (uint64_t)job->status.st_size + (spared < MOST_SPARED ? spared : MOST_SPARED);
}

void copier_add(struct copier *copier, struct copy_job job)
{
    if (job.fd < 0)
        return;
    job.draft = -1;
    if (!copier->symbols->copies)
        end_job(copier, &job, "there is no cache; TALLY_CACHE names a folder of your own for it");
    else if (job.may_grow && fstat(job.fd, &job.status) < 0)
        end_job(copier, &job, strerror(errno));
    else if (is_kept(copier, &job))
        end_job(copier, &job, NULL);
    else if (copier->kept_bytes + (uint64_t)job.status.st_size > cache_limit(USUAL_LIMIT))
        end_job(copier, &job, "the cache is too small; TALLY_CACHE_MB sets its size");
    else if (!array_push(&copier->jobs, job))
        end_job(copier, &job, strerror(ENOMEM));
    else
        copier->kept_bytes += (uint64_t)job.status.st_size;
}

/* The copy gets the original's time, which tells a source file that was edited after the build. */
static const char *publish(struct copier *copier, struct copy_job *job)
{
    if (was_overwritten(job))
        return "it was overwritten";
    struct timespec times[] = { { .tv_nsec = UTIME_NOW }, job->status.st_mtim };
    if (futimens(job->draft, times) < 0 ||
        rename(draft_path(copier, job).text,
               copy_path(copier->symbols, job->key, job->suffix).text) < 0)
        return strerror(errno);
    return NULL;
}

/* 0 at the end of the file. The kernel copies faster, and shares the blocks where it can, but it
 * refuses the files of /proc and most that lie on another file system. */
static ssize_t copy_piece(struct copy_job *job)
{
    ssize_t size = copy_file_range(job->fd, &job->done, job->draft, NULL, PIECE_SIZE, 0);
    if (size > 0)
        return size;
    char buffer[BUFFER_SIZE];
    size = pread(job->fd, buffer, sizeof buffer, job->done);
    if (size > 0 && (size = write(job->draft, buffer, (size_t)size)) > 0)
        job->done += size;
    return size;
}

/* Returns why it cannot be done, or NULL. */
static const char *begin_draft(struct copier *copier, struct copy_job *job)
{
    if (!disk_has_room(copier, job))
        return "the cache's disk is nearly full; TALLY_CACHE names another folder";
    copier->has_added = true;
    job->draft = open(draft_path(copier, job).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return job->draft < 0 ? strerror(errno) : NULL;
}

bool copier_work(struct copier *copier)
{
    if (copier->current == copier->jobs.count)
        return false;
    struct copy_job *job = &copier->jobs.items[copier->current];
    const char *failure = job->draft < 0 ? begin_draft(copier, job) : NULL;
    for (off_t end = job->done + PIECE_SIZE; !failure;) {
        ssize_t size = copy_piece(job);
        if (size <= 0) {
            failure = size < 0 ? strerror(errno) : publish(copier, job);
            break;
        }
        if (job->done >= end)
            return true;
    }
    end_job(copier, job, failure);
    return ++copier->current < copier->jobs.count;
}

void copier_close(struct copier *copier)
{
    while (copier->current < copier->jobs.count)
        end_job(copier, &copier->jobs.items[copier->current++], NULL);
    free(copier->jobs.items);
    if (copier->has_added)
        cache_trim(copier->symbols->copies, cache_limit(USUAL_LIMIT), is_name_of_copy);
}
