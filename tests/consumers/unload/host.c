/* Loads, uses and unloads a plugin many times, and then exits with it loaded. It must leave neither
 * generated code nor heap behind. Usage: host PLUGIN */
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char* otherwise) {
  if (holds) return;
  puts(otherwise);
  exit(1);
}

/* Executable mappings that have no name. */
static int generated_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[4096];
  int count = 0;
  require(maps != NULL, "cannot read /proc/self/maps");
  while (fgets(line, sizeof line, maps)) count += strstr(line, "xp ") && !strpbrk(line, "/[");
  fclose(maps);
  return count;
}

static void* load_and_use(const char* path) {
  size_t (*use)(void);
  void* plugin = dlopen(path, RTLD_NOW);
  require(plugin != NULL, dlerror());
  *(void**)&use = dlsym(plugin, "use_plugin");
  const size_t kernels = use();
  require(kernels == 0 || generated_mappings() > 0, "this test cannot see generated code");
  return plugin;
}

/* Returns the bytes of heap in use afterwards. */
static size_t cycle(const char* path, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    dlclose(load_and_use(path));
    require(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL, "the plugin stays loaded");
    require(generated_mappings() == 0, "generated code is left behind");
  }
  return mallinfo2().uordblks;
}

int main(int argc, char** argv) {
  require(argc == 2, "usage: host PLUGIN");
  /* The first rounds fill the loader's tables and malloc's caches. */
  const size_t settled = cycle(argv[1], 50);
  const size_t later = cycle(argv[1], 200);
  printf("heap in use: %zu bytes, and %zu after 200 more rounds\n", settled, later);
  /* One lost block a round would take at least 32 bytes each. */
  require(later < settled + 200 * 16, "the heap grows");
  load_and_use(argv[1]);
  return 0;
}
