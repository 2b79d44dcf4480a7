/* Asks the servers that DEBUGINFOD_URLS names. The client library brings in libcurl and a TLS
 * library, so it is loaded only for a user who has set that variable. */
#include "symbol/binary.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CLIENT "libdebuginfod.so.1"

typedef int file_finder(void *client, const unsigned char *id, int id_size, char **path);

static bool begin(struct tally_symbols *symbols)
{
    struct debuginfod *client = &symbols->debuginfod;
    const char *urls = secure_getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")] || symbols->is_recording || client->has_failed)
        return false;
    if (client->handle)
        return true;
    client->library = dlopen(CLIENT, RTLD_NOW | RTLD_NODELETE);
    void *(*open_client)(void) = NULL;
    if (client->library)
        *(void **)&open_client = dlsym(client->library, "debuginfod_begin");
    client->handle = open_client ? open_client() : NULL;
    client->has_failed = !client->handle;
    if (client->has_failed)
        warnings_add(&symbols->notes, "DEBUGINFOD_URLS is set, but " CLIENT " cannot be loaded");
    return client->handle;
}

int debuginfod_fetch(struct tally_symbols *symbols, const struct tally_build_id *id,
                     bool is_debug_file)
{
    struct debuginfod *client = &symbols->debuginfod;
    if (!id->size || !begin(symbols))
        return -1;
    file_finder *find;
    *(void **)&find = dlsym(client->library, is_debug_file ? "debuginfod_find_debuginfo"
                                                           : "debuginfod_find_executable");
    int fd = find(client->handle, id->bytes, id->size, NULL);
    /* A server that does not answer would cost its timeout for every file. */
    if (fd < 0 && fd != -ENOENT) {
        client->has_failed = true;
        warnings_add(&symbols->notes, "the servers of DEBUGINFOD_URLS gave no debug files: %s",
                     strerror(-fd));
    }
    errno = 0;
    return fd < 0 ? -1 : fd;
}

void debuginfod_close(struct tally_symbols *symbols)
{
    struct debuginfod *client = &symbols->debuginfod;
    void (*close_client)(void *);
    if (client->handle) {
        *(void **)&close_client = dlsym(client->library, "debuginfod_end");
        close_client(client->handle);
    }
    if (client->library)
        dlclose(client->library);
}
