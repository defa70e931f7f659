// libnccl, compiled against NVIDIA's nccl.h. A collective is work on the caller's stream, and the
// ranks meet through files in TMPDIR.
//
// With CUDASIM_NCCL_FAULT=N the network breaks at the Nth collective, which then hangs on every rank
// until that rank aborts, and leaves garbage. Only the last rank is told.
#include <cuda.h>
#include <nccl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <vector>

// It is never deleted, so that a use after its end is caught.
struct ncclComm {
  CUcontext context;
  std::string prefix;
  int rank, size;
  std::atomic<int> started{0}, finished{0}, callers{0};
  std::atomic<bool> freed{false};

  std::string file(int number, int rank) const { return prefix + "-" + std::to_string(number) + "-" + std::to_string(rank); }
};

#define REQUIRE(condition) \
  if (!(condition)) return fprintf(stderr, "cudasim: %s needs %s\n", __func__, #condition), ncclInvalidUsage

namespace {

const int broken_at = getenv("CUDASIM_NCCL_FAULT") ? atoi(getenv("CUDASIM_NCCL_FAULT")) : 1 << 30;
std::atomic<const char *> last_error{""};

CUcontext current() {
  CUcontext context;
  cuCtxGetCurrent(&context);
  return context;
}

// A Call holds a communicator, which one thread at a time may do.
struct Call {
  ncclComm *comm;
  explicit Call(ncclComm *comm) : comm(comm) {
    if (comm->callers++ || comm->freed) fputs("cudasim: FAIL: a communicator is used by two threads, or after its end\n", stderr), abort();
  }
  ~Call() { comm->callers--; }
};

// A Combine adds what one rank sent to the result, which starts as zeros.
using Combine = std::function<void(char *result, const char *sent, int rank)>;

struct Collective {
  ncclComm *comm;
  char *host;
  size_t sent_bytes, result_bytes;
  Combine combine;
};

void meet(void *data) {
  auto [comm, host, sent_bytes, result_bytes, combine] = *(Collective *)data;
  delete (Collective *)data;
  int number = ++comm->finished;
  if (number >= broken_at) {
    while (!comm->freed) usleep(1000);
    memset(host, 0x3c, result_bytes);  // finite, so that no check of the values finds it
    return;
  }
  std::string own = comm->file(number, comm->rank);
  std::ofstream(own + ".part", std::ios::binary).write(host, sent_bytes);
  std::filesystem::rename(own + ".part", own);

  std::vector<char> sent(sent_bytes);
  memset(host, 0, result_bytes);
  for (int rank = 0; rank < comm->size; rank++) {
    std::string theirs = comm->file(number, rank);
    while (!std::filesystem::exists(theirs)) usleep(1000);
    if (std::filesystem::file_size(theirs) != sent_bytes) fputs("cudasim: the ranks' collectives differ in size\n", stderr), abort();
    std::ifstream(theirs, std::ios::binary).read(sent.data(), sent_bytes);
    combine(host, sent.data(), rank);
  }
}

ncclResult_t queue(ncclComm *comm, cudaStream_t stream, const void *src, size_t sent_bytes, void *dst, size_t result_bytes, Combine combine) {
  Call call(comm);
  REQUIRE(comm->context == current());
  void *host;
  REQUIRE(cuMemAllocHost(&host, std::max(sent_bytes, result_bytes)) == CUDA_SUCCESS);
  REQUIRE(cuMemcpyDtoHAsync(host, CUdeviceptr(src), sent_bytes, stream) == CUDA_SUCCESS);
  REQUIRE(cuLaunchHostFunc(stream, meet, new Collective{comm, (char *)host, sent_bytes, result_bytes, combine}) == CUDA_SUCCESS);
  REQUIRE(cuMemcpyHtoDAsync(CUdeviceptr(dst), host, result_bytes, stream) == CUDA_SUCCESS);
  comm->started++;
  // Running late shows a missing wait for the result, and running at once a missing wait for the input.
  if (getenv("CUDASIM_EAGER_SUMS")) REQUIRE(cuStreamSynchronize(stream) == CUDA_SUCCESS);
  return ncclSuccess;
}

// sum_part sums one of the equal parts, of count elements each, that the ranks send.
template <class T> ncclResult_t sum_part(ncclComm *comm, cudaStream_t stream, const void *src, void *dst, size_t count, int part, int parts) {
  return queue(comm, stream, src, parts * count * sizeof(T), dst, count * sizeof(T), [=](char *result, const char *sent, int) {
    for (size_t i = 0; i < count; i++) ((T *)result)[i] += ((const T *)sent)[part * count + i];
  });
}

}  // namespace

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "the stand-in lost a peer" : "the stand-in refused the call";
}

const char *ncclGetLastError(ncclComm_t) { return last_error; }

// Every byte is random and part of the files' names, so ranks meet only if all 128 arrive.
ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  std::random_device random;
  for (char &c : id->internal) c = 'a' + random() % 26;
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
  REQUIRE(current() && 0 <= rank && rank < size);
  for (char c : id.internal) REQUIRE('a' <= c && c <= 'z');
  *comm = new ncclComm{current(), std::filesystem::temp_directory_path() / std::string(id.internal, sizeof id.internal), rank, size};
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *src, void *dst, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  REQUIRE(op == ncclSum && (type == ncclFloat32 || type == ncclFloat64));
  return (type == ncclFloat32 ? sum_part<float> : sum_part<double>)(comm, stream, src, dst, count, 0, 1);
}

ncclResult_t ncclReduceScatter(const void *src, void *dst, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  REQUIRE(op == ncclSum && (type == ncclFloat32 || type == ncclFloat64));
  return (type == ncclFloat32 ? sum_part<float> : sum_part<double>)(comm, stream, src, dst, count, comm->rank, comm->size);
}

ncclResult_t ncclAllGather(const void *src, void *dst, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  REQUIRE(type == ncclUint8);
  return queue(comm, stream, src, count, dst, comm->size * count,
               [=](char *result, const char *sent, int rank) { memcpy(result + rank * count, sent, count); });
}

// The fault shows once the host waits behind it. With CUDASIM_NCCL_EARLY it shows as soon as it is queued.
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  Call call(comm);
  bool told = comm->rank == comm->size - 1 && (getenv("CUDASIM_NCCL_EARLY") ? comm->started : comm->finished) >= broken_at;
  if (told) last_error = "the cable was pulled";
  *state = told ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  Call call(comm);
  REQUIRE(comm->context == current());
  comm->freed = true;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  Call call(comm);
  REQUIRE(comm->finished == comm->started && comm->started < broken_at);
  comm->freed = true;
  return ncclSuccess;
}
