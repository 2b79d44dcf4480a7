/* Allocates in many ways, and stores to each line of each object once. A comment marks the line
 * that is to name an object, with its size in units. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

static const size_t unit = 4096;

static SEPARATE void fill(void *object, size_t units)
{
    for (size_t i = 0; i < units * unit; i += 64)
        ((volatile char *)object)[i] = 1;
}

/* Only what these do shows that they are wrappers. */
static SEPARATE void *obtain(size_t size)
{
    void *object = malloc(size);
    if (!object)
        abort();
    return object;
}

static SEPARATE void *pass_on(size_t size)
{
    return obtain(size);
}

static SEPARATE void *get_aligned(size_t size)
{
    void *object;
    return posix_memalign(&object, 64, size) ? NULL : object;
}

static inline void *xmalloc(size_t size)
{
    void *object = malloc(size);
    if (!object)
        abort();
    return object;
}

static SEPARATE void *make_grid(size_t units)
{
    return calloc(units, unit); /* make_grid 2 */
}

static SEPARATE void *make_mesh(size_t units)
{
    return pass_on(units * unit); /* make_mesh 3 */
}

static SEPARATE void work_on_own(size_t size)
{
    void *object = malloc(size); /* work_on_own 4 */
    fill(object, size / unit);
}

static void *in_thread(void *result)
{
    *(void **)result = malloc(5 * unit); /* in_thread 5 */
    return NULL;
}

/* Returns whether the two had one address. */
static SEPARATE int reuse(void)
{
    void *first = malloc(20 * unit); /* reuse 20 */
    size_t address = (size_t)first;
    fill(first, 20);
    free(first);
    void *second = malloc(19 * unit); /* reuse 19 */
    fill(second, 19);
    return address == (size_t)second;
}

static SEPARATE void map(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS, rights = PROT_READ | PROT_WRITE;
    char *area = mmap(NULL, 14 * unit, rights, flags, -1, 0); /* map 14 */
    fill(area, 14);
    munmap(area, 14 * unit);
    /* This one is no object, though it has the other's address. */
    fill(mmap(area, 14 * unit, rights, flags | MAP_FIXED | MAP_STACK, -1, 0), 14);
}

int main(void)
{
    fill(malloc(unit), 1); /* main 1 */
    fill(make_grid(2), 2);
    fill(make_mesh(3), 3);
    work_on_own(4 * unit);
    void *object = NULL;
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, &object);
    pthread_join(thread, NULL);
    fill(object, 5);
    fill(obtain(6 * unit), 6);                  /* main 6 */
    fill(pass_on(7 * unit), 7);                 /* main 7 */
    fill(get_aligned(8 * unit), 8);             /* main 8 */
    fill(xmalloc(9 * unit), 9);                 /* main 9 */
    fill(aligned_alloc(unit, 10 * unit), 10);   /* main 10 */
    fill(realloc(object, 11 * unit), 11);       /* main 11 */
    if (posix_memalign(&object, 64, 12 * unit)) /* main 12 */
        return 1;
    fill(object, 12);
    object = memalign(64, 13 * unit); /* main 13 */
    if (fork() == 0) {
        fill(object, 13);
        _exit(0);
    }
    wait(NULL);
    map();
    return !reuse();
}
