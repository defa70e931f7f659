// An MPI library that passes each call on to the real one, and ends the job if the calls
// do not all use one buffer. UCX needs that, since it caches registrations by address.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void check(const void *buffer) {
  static const void *first;
  if (buffer == MPI_IN_PLACE) return;
  if (!first) first = buffer, puts("watching MPI's buffers"), fflush(stdout);
  if (buffer != first) fputs("FAIL: MPI got a second buffer\n", stderr), abort();
}

int MPI_Allgather(const void *src, int n, MPI_Datatype type, void *dst, int m, MPI_Datatype to, MPI_Comm comm) {
  return check(src), check(dst), PMPI_Allgather(src, n, type, dst, m, to, comm);
}

int MPI_Allreduce(const void *src, void *dst, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return check(src), check(dst), PMPI_Allreduce(src, dst, n, type, op, comm);
}

int MPI_Reduce_scatter_block(const void *src, void *dst, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return check(src), check(dst), PMPI_Reduce_scatter_block(src, dst, n, type, op, comm);
}

int MPI_Bcast(void *data, int n, MPI_Datatype type, int root, MPI_Comm comm) {
  return check(data), PMPI_Bcast(data, n, type, root, comm);
}

int MPI_Send(const void *data, int n, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return check(data), PMPI_Send(data, n, type, to, tag, comm);
}

int MPI_Recv(void *data, int n, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status) {
  return check(data), PMPI_Recv(data, n, type, from, tag, comm, status);
}
