//go:build linux && !android

package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"unsafe"

	"github.com/ebitengine/purego"
)

const libraryVariable = "STRUT_MPI_LIBRARY"

var libraryNames = map[family][]string{
	mpich:     {"libmpi.so.12", "libmpich.so.12"},
	openMPI:   {"libmpi.so.40"},
	anyFamily: {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"},
}

// A library is the entry points and constants of one MPI.
type library struct {
	path   string
	handle uintptr
	family family

	initThread, finalize, commRank, commSize                      uintptr
	allGather, broadcast, allReduce, reduceScatter, send, receive uintptr
	world, bytes, float32, float64, sum, inPlace, ignoreStatus    uintptr
}

// load opens the library that goes with the launcher.
func load(launcher family) (*library, error) {
	paths := []string{os.Getenv(libraryVariable)}
	if paths[0] == "" {
		paths = candidates(launcher)
	}
	var last error
	for _, path := range paths {
		// Open MPI's plug-ins look for its symbols in the global scope.
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
		if err == nil {
			return bind(handle, path, launcher)
		}
		last = err
	}
	return nil, fmt.Errorf("a launcher started several ranks, but its MPI library did not load (%w); set %s to the path of %s",
		last, libraryVariable, libraryNames[launcher][0])
}

// candidates lists the libraries beside the launcher first, since an installation such as
// conda's is not on the loader's path, and another MPI may be.
func candidates(launcher family) (paths []string) {
	programs := ancestors()
	if program, err := exec.LookPath("mpirun"); err == nil {
		programs = append(programs, program)
	}
	for _, program := range programs {
		for _, folder := range []string{"lib", "lib64"} {
			for _, name := range libraryNames[launcher] {
				path := filepath.Join(program, "..", "..", folder, name)
				if _, err := os.Stat(path); err == nil {
					paths = append(paths, path)
				}
			}
		}
	}
	return append(paths, libraryNames[launcher]...)
}

// ancestors returns the programs that started this one, nearest first. A shell or
// "go run" may stand between it and the launcher.
func ancestors() (programs []string) {
	for pid := os.Getppid(); pid > 1; {
		folder := "/proc/" + strconv.Itoa(pid)
		program, err := os.Readlink(folder + "/exe")
		if err != nil {
			break
		}
		programs = append(programs, program)
		status, _ := os.ReadFile(folder + "/status")
		_, parent, _ := bytes.Cut(status, []byte("\nPPid:"))
		if _, err := fmt.Sscan(string(parent), &pid); err != nil {
			break
		}
	}
	return programs
}

func bind(handle uintptr, path string, launcher family) (*library, error) {
	var missing error
	symbol := func(name string) uintptr {
		address, err := purego.Dlsym(handle, name)
		if err != nil && missing == nil {
			missing = errors.New("it has no " + name)
		}
		return address
	}
	l := &library{
		path: path, handle: handle, initThread: symbol("MPI_Init_thread"),
		finalize: symbol("MPI_Finalize"),
		commRank: symbol("MPI_Comm_rank"), commSize: symbol("MPI_Comm_size"),
		allGather: symbol("MPI_Allgather"), broadcast: symbol("MPI_Bcast"),
		allReduce: symbol("MPI_Allreduce"), reduceScatter: symbol("MPI_Reduce_scatter_block"),
		send: symbol("MPI_Send"), receive: symbol("MPI_Recv"),
	}
	if world, err := purego.Dlsym(handle, "ompi_mpi_comm_world"); err == nil {
		l.family, l.world, l.inPlace, l.sum = openMPI, world, 1, symbol("ompi_mpi_op_sum")
		l.bytes, l.float32, l.float64 = symbol("ompi_mpi_byte"), symbol("ompi_mpi_float"), symbol("ompi_mpi_double")
	} else {
		l.family, l.world, l.inPlace, l.sum = mpich, 0x44000000, ^uintptr(0), 0x58000003
		l.bytes, l.float32, l.float64, l.ignoreStatus = 0x4c00010d, 0x4c00040a, 0x4c00080b, 1
	}
	switch {
	case missing != nil:
		return nil, fmt.Errorf("%s is not an MPI library: %w", path, missing)
	case hasStandardABI(handle):
		return nil, fmt.Errorf("%s has MPI 5's standard interface, which is not supported; "+
			"set %s to the libmpi.so beside it", path, libraryVariable)
	case launcher != anyFamily && launcher != l.family:
		return nil, fmt.Errorf("the launcher is %s's, but the library %s is %s's; "+
			"use the mpirun that came with it, or change %s",
			launcher, path, l.family, libraryVariable)
	}
	return l, nil
}

// hasStandardABI tells the libraries whose constants are those of neither family.
func hasStandardABI(handle uintptr) bool {
	var major, minor int32
	if getVersion, err := purego.Dlsym(handle, "MPI_Abi_get_version"); err == nil {
		purego.SyscallN(getVersion, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	}
	return major > 0
}

// saveSignalHandlers returns a function that brings back the present handlers. Some builds
// of MPI take over SIGSEGV, after which a nil dereference could not be recovered from.
func saveSignalHandlers() (restore func(), err error) {
	sigaction, err := purego.Dlsym(purego.RTLD_DEFAULT, "sigaction")
	if err != nil {
		return nil, err
	}
	var actions [32][32]uint64 // by signal, each larger than any C library's struct sigaction
	for signal := 1; signal < len(actions); signal++ {
		purego.SyscallN(sigaction, uintptr(signal), 0, uintptr(unsafe.Pointer(&actions[signal])))
	}
	return func() {
		for signal := 1; signal < len(actions); signal++ {
			purego.SyscallN(sigaction, uintptr(signal), uintptr(unsafe.Pointer(&actions[signal])), 0)
		}
	}, nil
}
