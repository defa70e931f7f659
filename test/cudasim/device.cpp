// The device process: its memory, and the loop that obeys the driver.
#include "device.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr unsigned char Poison = 0xff;  // NaN in every floating-point type
constexpr unsigned char Canary = 0xa5;

const char *activity = "start-up";
std::map<uint64_t, uint64_t> blocks;  // address to size

// A block ends within 16 bytes of a page that is not mapped. Canaries fill that gap
// and the rest of its first page.
struct Pages {
  unsigned char *start, *end;
  Pages(uint64_t address, uint64_t bytes)
      : start((unsigned char *)(address / Page * Page)), end((unsigned char *)((address + bytes + Page - 1) / Page * Page)) {}
};

void map(uint64_t address, uint64_t bytes) {
  Pages pages(address, bytes);
  if (mmap(pages.start, pages.end - pages.start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != pages.start) {
    fail("mmap failed");
  }
  memset(pages.start, Canary, pages.end - pages.start);
  memset((void *)address, Poison, bytes);
  blocks[address] = bytes;
}

void check_canaries(uint64_t address, uint64_t bytes) {
  Pages pages(address, bytes);
  auto check = [](unsigned char *from, unsigned char *to) {
    while (from < to) {
      if (*from++ != Canary) fail("an earlier write went outside its block");
    }
  };
  check(pages.start, (unsigned char *)address);
  check((unsigned char *)address + bytes, pages.end);
}

void unmap(uint64_t address) {
  check_canaries(address, blocks[address]);
  Pages pages(address, blocks[address]);
  munmap(pages.start, pages.end - pages.start);
  blocks.erase(address);
}

// checked returns a range that a copy names, which must lie within one block.
void *checked(uint64_t address, uint64_t bytes) {
  auto block = blocks.upper_bound(address);
  if (block == blocks.begin() || (--block, address + bytes > block->first + block->second)) fail("illegal address");
  check_canaries(block->first, block->second);
  return (void *)address;
}

// find loads kernels through this program's run path, in which LD_LIBRARY_PATH comes first.
Kernel find(const Launch &launch) {
  static std::map<std::string, Kernel> found;
  Kernel &kernel = found[std::string(launch.module) + "." + launch.kernel];
  if (kernel) return kernel;
  void *module = dlopen((std::string(launch.module) + ".cu.so").c_str(), RTLD_NOW);
  if (module) kernel = (Kernel)dlsym(module, launch.kernel);
  if (!kernel) fail(dlerror());
  return kernel;
}

void receive(void *bytes, size_t count) {
  if (fread(bytes, 1, count, stdin) != count) exit(0);  // the program has ended
}

void reply(const void *bytes, size_t count) {
  fwrite(bytes, 1, count, stdout);
  fflush(stdout);
}

void obey(const Command &command) {
  alignas(16) static char argument[4096];
  activity = "a copy or an allocation";
  switch (command.verb) {
    case Verb::Map: return map(command.address, command.bytes);
    case Verb::Unmap: return unmap(command.address);
    case Verb::Write: return receive(checked(command.address, command.bytes), command.bytes);
    case Verb::Read: return reply(checked(command.address, command.bytes), command.bytes);
    case Verb::Finish: return reply("", 1);
    case Verb::Gemm: activity = "cuBLAS"; return run_gemm(command.gemm);
    case Verb::Launch:
      activity = command.launch.kernel;
      receive(argument, command.bytes);
      return run_grid(find(command.launch), argument, command.launch.blocks, command.launch.threads);
  }
}

}  // namespace

void fail(const char *what) {
  dprintf(2, "cudasim: in %s: %s\n", activity, what);
  _exit(1);
}

int main() {
  // A GPU holds none of the program's files. MPICH's launcher misses a rank's death if its socket outlives it.
  closefrom(3);
  static char signal_stack[1 << 16];
  stack_t stack = {signal_stack, 0, sizeof signal_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int signal) {
    fail(signal == SIGSEGV ? "illegal address" : signal == SIGFPE ? "division by zero" : "misaligned address or index past an array");
  };
  for (int signal : {SIGSEGV, SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);

  for (Command command;; obey(command)) receive(&command, sizeof command);
}
