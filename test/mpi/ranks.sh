#!/usr/bin/env bash
# Starts real ranks. The first argument is a folder with the programs that .ci/steps/mpi.sh
# builds, and the second holds the installations mpich and openmpi.
set -euo pipefail
selected=$PWD/.ci/selected
cd "$1"
tools=$2
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
unset STRUT_MPI_LIBRARY

ranks() { timeout 120 "$tools/$mpi/bin/mpirun" -n "$@" </dev/null; }

# says runs a command, which must end with the status (0 or 1 for any failure) and print the phrase.
says() {
	local want=$1 phrase=$2 status=0
	shift 2
	"$@" >output 2>&1 || status=$?
	if ((status == 124 || (status > 0) != want)) || ! grep -qF -- "$phrase" output || grep -q FAIL output; then
		cat output
		echo "FAILED: $* ended with $status; want $want and: $phrase"
		exit 1
	fi
}

for n in $(seq 400); do echo "the cat $((n % 3)) sees a naïve owl $((n % 7))"; done >text.txt
train=(./strut train --data text.txt --embed 8 --hidden 8 --layers 2)

# killed starts a run, and kills rank 1 alone once an epoch is saved.
killed() {
	# shellcheck disable=SC2016
	ranks 2 sh -c 'echo $$ >pid$PMI_RANK$OMPI_COMM_WORLD_RANK && exec "$@"' - "${train[@]}" "$@" >killed.log 2>&1 &
	local job=$! status=0
	until grep -q 'epoch 1' killed.log; do kill -0 $job && sleep 0.02; done
	kill "-$signal" "$(cat pid1)"
	wait $job || status=$?
	cat killed.log
	return $status
}

for mpi in mpich openmpi; do
	rm -rf runs killed.log
	echo "$mpi: the package's tests"
	says 0 PASS ranks 2 "$selected" '^Test' ./dist.test
	# A rank that outlasts the other is not killed, and its status counts.
	# shellcheck disable=SC2016
	says 1 outlasted ranks 2 sh -c './dist.test -test.run Nil; [ $PMI_RANK$OMPI_COMM_WORLD_RANK = 1 ] || { sleep 1; echo outlasted; exit 1; }'

	echo "$mpi: one rank prints and saves"
	says 0 'in runs/1' ranks 2 "${train[@]}" --steps 4 --json
	[[ $(grep -c '"steps":4' output) == 1 && $(ls runs) == 1 && $(find runs -name 'events*' | wc -l) == 1 ]]
	says 0 'step 5' ./strut train --resume runs/1 --steps 5
	says 0 'step 6' ranks 3 ./strut train --resume runs/1 --steps 6

	for model in lstm qrnn; do
		signal=KILL ending=(1 'epoch 1')
		[[ $model == lstm ]] || signal=TERM ending=(1 'Saved at step')
		echo "$mpi: after SIG$signal to one rank, the $model resumes to the same bits"
		rm -rf runs killed.log
		says "${ending[@]}" killed --model $model --epochs 100000 --out runs/broken
		steps=$(./strut train --resume runs/broken --out runs/peek --steps 1 --json 2>/dev/null | sed -n 's/.*"steps":\([0-9]*\).*/\1/p')
		says 0 "step $((steps + 1))" ranks 2 ./strut train --resume runs/broken --steps $((steps + 1))
		says 0 "step $((steps + 5))" ranks 2 ./strut train --resume runs/broken --steps $((steps + 5))
		says 0 "step $((steps + 5))" ranks 2 "${train[@]}" --model $model --steps $((steps + 5)) --out runs/whole
		cmp runs/{broken,whole}/checkpoint.safetensors
	done

	echo "$mpi: mistakes"
	says 1 'already holds a run' ranks 2 "${train[@]}" --out runs/whole
	says 1 'not in the same run' ranks 1 "${train[@]}" --seed 1 : -n 1 "${train[@]}" --seed 2
	says 1 'nowhere.txt' ranks 1 "${train[@]}" : -n 1 ./strut train --data nowhere.txt
	STRUT_MPI_LIBRARY=$PWD/absent.so says 1 'its MPI library did not load' ranks 2 "${train[@]}"
	STRUT_MPI_LIBRARY=libm.so.6 says 1 'is not an MPI library' ranks 2 "${train[@]}"
	other=$([[ $mpi == mpich ]] && echo openmpi || echo mpich)
	STRUT_MPI_LIBRARY=$tools/$other/lib/libmpi.so says 1 'use the mpirun that came with it' ranks 2 "${train[@]}"
done

echo "Open MPI is taken with the variables that srun --mpi=pmi2 sets"
mpi=openmpi
says 0 PASS ranks 2 env -u OMPI_COMM_WORLD_SIZE PMI_SIZE=2 SLURM_STEP_NUM_TASKS=2 "$selected" JoinedBatch ./dist.test

mpi=mpich
STRUT_MPI_LIBRARY=$PWD/one_buffer.so says 0 "watching MPI's buffers" ranks 2 "$selected" 'Buckets|LargeParameter|TrainAsOne|TrainsAsOne' ./dist.test
PMI_SIZE=2 STRUT_MPI_LIBRARY=$tools/mpich/lib/libmpi.so says 1 'started 2 ranks, but' "${train[@]}"
STRUT_MPI_LIBRARY=$tools/mpich/lib/libmpi_abi.so says 1 'standard interface' ranks 2 "${train[@]}"

echo "Two ranks validate and train the GPT, which has no dropout, as one does"
perplexity() { "$@" --model gpt --embed 32 --steps 5 --json 2>/dev/null | sed -n 's/.*"valid_perplexity":\(.*\)}/\1/p'; }
alone=$(perplexity "${train[@]}")
as_alone() {
	awk -v one="$alone" -v two="$(perplexity "$@")" 'BEGIN { print one, two; exit !(one > 1 && (one - two)^2 < (1e-5 * one)^2) }'
}
as_alone ranks 2 "${train[@]}"

says 0 '| 64 |' ranks 2 ./distbench -small -rounds 1
says 0 '| sharded | 2 |' ranks 2 ./distbench -small -rounds 1 -memory sharded

# Open MPI yields while it waits, which three ranks on two cores need.
mpi=openmpi says 0 PASS ranks 3 "$selected" 'LargeParameter|TrainAsOne|TrainsAsOne' ./dist.test

echo "NCCL's binding, on the stand-in driver and not on a GPU"
export TMPDIR=$PWD STRUT_DEVICE=cuda LD_LIBRARY_PATH=$STAND_IN
says 0 PASS ranks 2 "$selected" 'JoinedBatch|Buckets|LargeParameter|PipelineTrains' ./dist-cuda.test
# The stand-in otherwise works only when waited for, and here one rank may wait while another does not.
CUDASIM_EAGER_SUMS=1 says 0 PASS ranks 2 "$selected" 'JoinedBatch|Buckets|ShardsTrain' ./dist-cuda.test
# Each rank sees only its own GPU, as under srun --gpus-per-task=1.
# shellcheck disable=SC2016
as_alone ranks 2 sh -c 'CUDA_VISIBLE_DEVICES=$PMI_RANK exec "$@"' - ./strut-cuda "${train[@]:1}" --device cuda

echo "A fault of the network ends the job, whether the rank that is told waits for its GPU or in MPI"
export CUDASIM_NCCL_FAULT=1
says 1 'mistakes: false' ranks 2 ./dist-cuda.test -test.run NetworkFault
CUDASIM_NCCL_EARLY=1 says 1 'mistakes: false' ranks 2 ./dist-cuda.test -test.run NetworkFault
CUDASIM_NCCL_FAULT=2 says 1 'the cable was pulled' ranks 2 ./strut-cuda "${train[@]:1}" --device cuda --steps 3 --out runs/cut
grep -aq '"steps":0,"position":0' runs/cut/checkpoint.safetensors # still the one from the start
