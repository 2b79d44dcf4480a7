/*
 * Runs the program's main again and again, each time in a fresh child, which is far cheaper than a
 * new start under the sanitizers. A request is a line of standard input: "memory N" or "system N".
 * The answer is a line of JSON; the run's output is in the files ../out and ../err.
 */
#include "faults/calls.h"

#include <execinfo.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 256,
    MOST_SECONDS = 100
};

int program_main(int argc, char **argv) __asm__("__real_main");
int serve(int argc, char **argv) __asm__("__wrap_main");

/* What a run still held when its main returned. */
struct leftovers {
    int descriptors;
    int buffers;
    int children;
};

static void redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags, 0600);
    if (opened < 0 || dup2(opened, fd) < 0)
        abort();
    close(opened);
}

static struct leftovers count_leftovers(void)
{
    struct leftovers left = { .children = waitpid(-1, NULL, WNOHANG) >= 0 };
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        left.descriptors += fcntl(fd, F_GETFD) >= 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort();
    for (char line[512]; fgets(line, sizeof line, maps);)
        left.buffers += strstr(line, "[perf_event]") != NULL;
    fclose(maps);
    return left;
}

static _Noreturn void run(int argc, char **argv, struct leftovers *left)
{
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, "../out", O_WRONLY | O_CREAT | O_TRUNC);
    redirect(STDERR_FILENO, "../err", O_WRONLY | O_CREAT | O_TRUNC);
    alarm(MOST_SECONDS);
    fault->pid = getpid();
    int status = program_main(argc, argv);
    fault->pid = 0;
    *left = count_leftovers();
    exit(status);
}

static void answer(int status, const struct leftovers *left)
{
    extern const char program_start[] __asm__("__executable_start");
    dprintf(STDOUT_FILENO,
            "{\"status\": %d, \"left\": {\"descriptors\": %d, \"buffers\": %d, \"children\": %d}, "
            "\"call\": \"%s\", \"error\": %d, \"callers\": \"",
            WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), left->descriptors,
            left->buffers, left->children, fault->name, fault->error);
    for (size_t i = 0; *fault->name && i < FAULT_PATH_DEPTH; i++)
        dprintf(STDOUT_FILENO, " %#zx", (size_t)fault->callers[i] - (size_t)program_start - 1);
    dprintf(STDOUT_FILENO, "\", \"paths\": [");
    for (size_t i = 0; !fault->chosen && i < fault->count && i < FAULT_MOST_CALLS; i++)
        dprintf(STDOUT_FILENO, "%s%zu", i ? "," : "", fault->paths[i]);
    dprintf(STDOUT_FILENO, "]}\n");
}

static void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

int serve(int argc, char **argv)
{
    struct leftovers *left = shared_memory(sizeof *left);
    fault = shared_memory(sizeof *fault);
    json_set_alloc_funcs(failing_malloc, free);
    backtrace(fault->callers, 1); /* the first call loads the unwinder */
    for (char request[64]; fgets(request, sizeof request, stdin);) {
        *left = (struct leftovers){ 0 };
        fault->of_memory = *request == 'm';
        fault->chosen = strtoul(request + strcspn(request, " "), NULL, 10);
        fault->count = 0;
        fault->name = "";
        pid_t child = fork();
        if (child == 0)
            run(argc, argv, left);
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            return 1;
        answer(status, left);
    }
    return 0;
}
