// Intel's Level Zero driver, but for two calls. The second adapter asks for its memory to be made
// resident, which the simulation cannot do and does not need. The loader finds every other function
// in the real driver, which this library is linked to.

#include <dlfcn.h>

enum { MAKE_MEMORY_RESIDENT = 4, EVICT_MEMORY = 5 };  // their places in ze_context_dditable_t

static int succeed(void) { return 0; }

int zeGetContextProcAddrTable(int version, void **table) {
    int (*real)(int, void **) = dlsym(dlopen("libze_intel_gpu.so.1", RTLD_NOW), __func__);
    int result = real(version, table);
    table[MAKE_MEMORY_RESIDENT] = table[EVICT_MEMORY] = succeed;
    return result;
}
