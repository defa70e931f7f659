// libcuda.so.1, compiled against NVIDIA's cuda.h. It takes every liberty that the
// documentation allows: above all, work on a stream runs only when it is waited for.
#include "driver.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

constexpr int DeviceCount = 2;
// An idle device is as large as an H100. It does no work, and all its memory reads as zeros.
static const bool Idle = getenv("CUDASIM_IDLE");
static const size_t DeviceBytes = size_t(Idle ? 80 : 2) << 30;

struct CUctx_st {
  int socket = -1;
  CUresult fault = CUDA_SUCCESS;  // lasts, as on a GPU
  uint64_t next_address = 0, allocated = 0;
  std::map<uint64_t, uint64_t> blocks;
  std::string unsent;

  void send(const Command &command, const void *payload = nullptr) {
    if (Idle) return;
    unsent.append((const char *)&command, sizeof command);
    if (payload) unsent.append((const char *)payload, command.bytes);
  }

  void receive(void *bytes, size_t count) {
    if (Idle) return void(memset(bytes, 0, count));
    bool alive = true;
    for (ssize_t done = 0, n; alive && done < ssize_t(unsent.size()); done += n) {
      n = TEMP_FAILURE_RETRY(::send(socket, unsent.data() + done, unsent.size() - done, MSG_NOSIGNAL));
      alive = n > 0;
    }
    unsent.clear();
    for (ssize_t done = 0, n; alive && done < ssize_t(count); done += n) {
      n = TEMP_FAILURE_RETRY(read(socket, (char *)bytes + done, count - done));
      alive = n > 0;
    }
    if (!alive) fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
};

struct Work {
  Command command;
  void *host;  // page-locked memory, touched only when the work runs
  std::string argument;
  std::function<void()> action;  // on the host, in place of the command
};

struct CUstream_st {
  CUcontext context;
  std::deque<Work> queue;
  uint64_t finished = 0;

  uint64_t submitted() const { return finished + queue.size(); }

  CUresult run_until(uint64_t count) {
    if (finished >= count) return context->fault;
    for (; finished < count; finished++, queue.pop_front()) {
      Work &work = queue.front();
      if (work.action) {
        work.action();
        continue;
      }
      Verb verb = work.command.verb;
      context->send(work.command, verb == Verb::Write ? work.host : verb == Verb::Launch ? work.argument.data() : nullptr);
      if (verb == Verb::Read) context->receive(work.host, work.command.bytes);
    }
    char done;
    context->send({Verb::Finish});
    context->receive(&done, 1);
    return context->fault;
  }
};

struct CUevent_st {
  CUcontext context;
  CUstream stream;
  uint64_t count;
};

struct CUmod_st {
  CUcontext context;
  std::string name, ptx;
};

struct CUfunc_st {
  CUcontext context;
  Launch launch;
  size_t argument_bytes;
  unsigned max_threads;
};

namespace {

std::mutex mutex;
CUctx_st *const contexts = new CUctx_st[DeviceCount];
thread_local CUcontext current;
auto &page_locked = *new std::map<const char *, size_t>;
uint64_t waits, launches;
auto &tally = *new std::map<std::string, uint64_t>;

CUresult refuse(const char *call, const char *condition, CUresult result) {
  fprintf(stderr, "cudasim: %s needs %s\n", call, condition);
  return result;
}

#define REQUIRE(condition, error) \
  if (!(condition)) return refuse(__func__, #condition, CUDA_ERROR_##error)

#define IN_CONTEXT                              \
  std::lock_guard lock(mutex);                  \
  REQUIRE(current != nullptr, INVALID_CONTEXT); \
  if (current->fault) return current->fault

#define OWNED(handle) REQUIRE(handle && handle->context == current, INVALID_HANDLE)

// CUDA_VISIBLE_DEVICES without a comma shows one device, as device 0.
int visible_count() {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !strchr(visible, ',') ? 1 : DeviceCount;
}

bool exists(CUdevice device) { return 0 <= device && device < visible_count(); }

// capability is the major compute capability: an H100's, unless CUDASIM_CAPABILITY names another.
int capability() { return getenv("CUDASIM_CAPABILITY") ? atoi(getenv("CUDASIM_CAPABILITY")) : 9; }

bool is_page_locked(const void *host, size_t bytes) {
  auto block = page_locked.upper_bound((const char *)host);
  return block != page_locked.begin() && (--block, (const char *)host + bytes <= block->first + block->second);
}

// start_device runs the program that lies beside this library.
bool start_device(CUcontext context) {
  Dl_info self;
  dladdr((void *)start_device, &self);
  std::string program = self.dli_fname;
  program.replace(program.rfind('/') + 1, std::string::npos, "cudasim-device");

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], 0);
  posix_spawn_file_actions_adddup2(&files, ends[1], 1);
  char *arguments[] = {program.data(), nullptr};
  int failed = posix_spawn(nullptr, program.c_str(), &files, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  context->socket = ends[0];
  context->next_address = ArenaStart + (context - contexts) * ArenaBytes;
  return !failed;
}

// number_after reads the number that follows marker in the header of a PTX entry.
size_t number_after(const std::string &header, const char *marker) {
  size_t at = header.find(marker);
  return at == std::string::npos ? 0 : atol(header.c_str() + at + strlen(marker));
}

}  // namespace

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, INVALID_VALUE);
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { return *count = visible_count(), CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(exists(ordinal), INVALID_DEVICE);
  return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  REQUIRE(exists(device), INVALID_DEVICE);
  return snprintf(name, length, "Stand-in, not a GPU"), CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  REQUIRE(exists(device), INVALID_DEVICE);
  return *bytes = DeviceBytes, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  REQUIRE(exists(device), INVALID_DEVICE);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return *value = 0, CUDA_SUCCESS;
  REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, NOT_SUPPORTED);
  return *value = capability(), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  std::lock_guard lock(mutex);
  REQUIRE(exists(device), INVALID_DEVICE);
  *context = &contexts[device];
  REQUIRE((*context)->socket >= 0 || start_device(*context), OPERATING_SYSTEM);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext *context) { return *context = current, CUDA_SUCCESS; }

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  IN_CONTEXT;
  *free = DeviceBytes - current->allocated;
  *total = DeviceBytes;
  return CUDA_SUCCESS;
}

// A GPU aligns blocks to 256 bytes. 16 is what kernels need, and puts the end nearer its guard page.
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  IN_CONTEXT;
  REQUIRE(bytes > 0, INVALID_VALUE);
  tally["allocation"]++;
  if (bytes > DeviceBytes - current->allocated) return CUDA_ERROR_OUT_OF_MEMORY;
  current->next_address += (bytes / Page + 2) * Page;
  *address = current->next_address - (bytes + 15) / 16 * 16;
  current->allocated += current->blocks[*address] = bytes;
  current->send({Verb::Map, *address, bytes});
  return CUDA_SUCCESS;
}

// The block goes at once: the documentation does not promise a wait for queued work.
CUresult cuMemFree(CUdeviceptr address) {
  IN_CONTEXT;
  REQUIRE(current->blocks.count(address), INVALID_VALUE);
  waits++;
  current->allocated -= current->blocks.extract(address).mapped();
  current->send({Verb::Unmap, address});
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **host, size_t bytes) {
  IN_CONTEXT;
  *host = malloc(bytes);
  page_locked[(const char *)*host] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT;
  REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
  return *stream = new CUstream_st{current}, CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT;
  OWNED(stream);
  waits++;
  return stream->run_until(stream->submitted());
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  IN_CONTEXT;
  return *event = new CUevent_st{current}, CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  IN_CONTEXT;
  OWNED(event);
  OWNED(stream);
  return *event = {current, stream, stream->submitted()}, CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  IN_CONTEXT;
  OWNED(event);
  return event->stream && event->stream->finished < event->count ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  IN_CONTEXT;
  OWNED(event);
  if (!event->stream || event->stream->finished >= event->count) return CUDA_SUCCESS;
  waits++;
  return event->stream->run_until(event->count);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  IN_CONTEXT;
  OWNED(stream);
  OWNED(event);
  REQUIRE(flags == 0, INVALID_VALUE);
  if (event->stream) stream->queue.push_back({{}, nullptr, {}, [recorded = *event] { recorded.stream->run_until(recorded.count); }});
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  IN_CONTEXT;
  OWNED(stream);
  stream->queue.push_back({{}, nullptr, {}, [=] { function(data); }});
  return CUDA_SUCCESS;
}

// A copy of pageable memory is legal but may wait for the stream, so both copies refuse it.
CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  OWNED(stream);
  REQUIRE(is_page_locked(src, bytes), INVALID_VALUE);
  stream->queue.push_back({{Verb::Write, dst, bytes}, (void *)src});
  tally["upload"]++;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream stream) {
  IN_CONTEXT;
  OWNED(stream);
  REQUIRE(is_page_locked(dst, bytes), INVALID_VALUE);
  stream->queue.push_back({{Verb::Read, src, bytes}, dst});
  return CUDA_SUCCESS;
}

// The PTX is not run. It names its source file, and gives each kernel's limits.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT;
  char name[sizeof Launch::module];
  REQUIRE(sscanf((const char *)image, "// Code generated from %31[^.]", name) == 1, INVALID_IMAGE);
  REQUIRE(int(number_after((const char *)image, ".target sm_")) / 10 <= capability(), INVALID_PTX);
  return *module = new CUmod_st{current, name, (const char *)image}, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  IN_CONTEXT;
  OWNED(module);
  size_t entry = module->ptx.find(std::string(".entry ") + name + "(");
  REQUIRE(entry != std::string::npos, NOT_FOUND);
  std::string header = module->ptx.substr(entry, module->ptx.find('{', entry) - entry);
  *function = new CUfunc_st{current, {}, number_after(header, "_param_0["), unsigned(number_after(header, ".maxntid"))};
  Launch &launch = (*function)->launch;
  snprintf(launch.module, sizeof launch.module, "%s", module->name.c_str());
  snprintf(launch.kernel, sizeof launch.kernel, "%s", name);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra) {
  IN_CONTEXT;
  OWNED(function);
  OWNED(stream);
  REQUIRE(0 < blocks && blocks < 1u << 31, INVALID_VALUE);
  REQUIRE(0 < threads && threads <= function->max_threads, INVALID_VALUE);
  REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !shared_bytes && !extra, NOT_SUPPORTED);
  Command command = {Verb::Launch, 0, function->argument_bytes, function->launch};
  command.launch.blocks = blocks;
  command.launch.threads = threads;
  stream->queue.push_back({command, nullptr, std::string((const char *)arguments[0], command.bytes)});
  launches++;
  tally[command.launch.kernel]++;
  return CUDA_SUCCESS;
}

CUresult cudasim_gemm(CUstream stream, const Gemm *gemm) {
  IN_CONTEXT;
  OWNED(stream);
  Command command = {Verb::Gemm};
  command.gemm = *gemm;
  stream->queue.push_back({command});
  tally["product"]++;
  return CUDA_SUCCESS;
}

uint64_t cudasim_waits() { return std::lock_guard(mutex), waits; }
uint64_t cudasim_launches() { return std::lock_guard(mutex), launches; }

const char *cudasim_take_tally() {
  std::lock_guard lock(mutex);
  static std::string json;
  json = "{";
  for (auto &[name, count] : tally) json += (json.size() > 1 ? ",\"" : "\"") + name + "\":" + std::to_string(count);
  tally.clear();
  return (json += "}").c_str();
}
