#include "symbol/copier.h"

#include "base/cache_folder.h"
#include "base/modified.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_LIMIT (UINT64_C(2) << 30)

enum {
    BUFFER_SIZE = 64 << 10,
    BUFFERS_AT_ONCE = 16,
};

static struct file_path draft_path(const struct copier *copier, const struct copy_job *job)
{
    return copy_path(copier->symbols, job->key, path_of(".draft%d", (int)getpid()).text);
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
}

/* A stripped file has the build id of the whole one, so the larger of the two is kept. */
static bool is_kept(const struct copier *copier, const struct copy_job *job)
{
    struct stat copy;
    return stat(copy_find(copier->symbols, job->key, job->suffix).text, &copy) == 0 &&
           copy.st_size >= job->status.st_size;
}

void copier_add(struct copier *copier, struct copy_job job)
{
    if (job.fd < 0)
        return;
    job.draft = -1;
    if (!copier->symbols->copies)
        end_job(copier, &job, "there is no cache; TALLY_CACHE names a folder of your own for it");
    else if (fstat(job.fd, &job.status) < 0)
        end_job(copier, &job, strerror(errno));
    else if (copier->kept_bytes + (uint64_t)job.status.st_size > cache_limit(USUAL_LIMIT))
        end_job(copier, &job, "the cache is too small; TALLY_CACHE_MB sets its size");
    else if (is_kept(copier, &job))
        end_job(copier, &job, NULL);
    else if (!array_push(&copier->jobs, job))
        end_job(copier, &job, strerror(ENOMEM));
    else
        copier->kept_bytes += (uint64_t)job.status.st_size;
}

/* The copy gets the original's time, which tells a source file that was edited after the build. */
static const char *publish(struct copier *copier, struct copy_job *job)
{
    struct stat now;
    if (!job->may_grow && (fstat(job->fd, &now) < 0 || job->done != now.st_size ||
                           modified_ns(&now) != modified_ns(&job->status)))
        return "it was overwritten";
    struct timespec times[] = { { .tv_nsec = UTIME_NOW }, job->status.st_mtim };
    if (futimens(job->draft, times) < 0 ||
        rename(draft_path(copier, job).text,
               copy_path(copier->symbols, job->key, job->suffix).text) < 0)
        return strerror(errno);
    return NULL;
}

/* 0 at the end of the file. The kernel's own ways to copy refuse the files of /proc. */
static ssize_t copy_buffer(struct copy_job *job)
{
    char buffer[BUFFER_SIZE];
    ssize_t size = pread(job->fd, buffer, sizeof buffer, job->done);
    if (size > 0 && (size = write(job->draft, buffer, (size_t)size)) > 0)
        job->done += size;
    return size;
}

bool copier_work(struct copier *copier)
{
    if (copier->current == copier->jobs.count)
        return false;
    struct copy_job *job = &copier->jobs.items[copier->current];
    copier->has_added = true;
    if (job->draft < 0)
        job->draft =
            open(draft_path(copier, job).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t size = job->draft < 0 ? -1 : 1;
    for (int i = 0; size > 0 && i < BUFFERS_AT_ONCE; i++)
        size = copy_buffer(job);
    if (size > 0)
        return true;
    end_job(copier, job, size < 0 ? strerror(errno) : publish(copier, job));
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
