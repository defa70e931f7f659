# shellcheck shell=bash
# For run.sh: runs steps against the clock, and writes down how each went.
#
# A step sets verdict (passed, FAILED, cut short or skipped), note and log. Its caller may change
# the first two, since a step is entered in the report only when the next begins.

title='' verdict='' note='' log='' child=''
obstacle='' # once set, why every further step is skipped
failures=0 gaps=0

# begin_report FILE PARTS
begin_report() {
	report_file=$1 report_parts=$2
	if [[ -f $report_file && -s $report_file && ! -L $report_file ]]; then # not /dev/stdout
		cp -- "$report_file" "$report_file.old" || exit 2
	fi
	: >"$report_file" || exit 2
	scratch=$(mktemp -d) || exit 2
	touch "$scratch"/{steps,timings,logs}
	trap 'rm -r "$scratch"' EXIT
	# A dropped connection sends HUP, and a reader that has left PIPE. The report is still written.
	trap 'obstacle=interrupted; [[ -z $child ]] || kill "$child"' INT TERM HUP PIPE
}

# begin_part DEADLINE takes the second by which the next steps must end.
begin_part() { deadline=$1 part_seconds=$(($1 - SECONDS)); }

# step TITLE PERCENT COMMAND... runs a command for at most so much of its part's time.
step() {
	enter_step
	title=$1 log=$scratch/log note='' took=0 is_quoted='' must_finish=''
	: >"$log"
	local began=$SECONDS limit=$(((part_seconds * $2 + 99) / 100)) status
	((limit <= deadline - began)) || limit=$((deadline - began))
	if [[ $obstacle ]] || ((limit < 1)); then
		verdict=skipped note=${obstacle:-"no time was left"}
		return
	fi
	timeout --kill-after=2 "$limit" "${@:3}" </dev/null >"$log" 2>&1 &
	child=$!
	wait "$child" 2>/dev/null
	status=$? child='' took=$((SECONDS - began))
	if [[ $obstacle ]]; then
		verdict="cut short" note=$obstacle
	elif ((status == 0)); then
		verdict=passed
	elif (((status == 124 || status == 137) && took >= limit)); then
		verdict="cut short" note="it had $limit s"
	else
		verdict=FAILED note="exit status $status"
	fi
}

# need_finished counts the last step as a failure unless it passed, since it may hang.
need_finished() { must_finish=yes; }

# quote_log puts the last step's output in the report even if it passed.
quote_log() { is_quoted=yes; }

enter_step() {
	[[ $title ]] || return 0
	if [[ $verdict == FAILED || $verdict != passed && $must_finish ]]; then
		((++failures))
	elif [[ $verdict != passed ]]; then
		((++gaps))
	fi
	echo "| $title | $verdict | $took | ${note//|/\\|} |" >>"$scratch/steps"
	echo "$title: $verdict, $took s${note:+ ($note)}"
	if [[ -s $log && ($is_quoted || $verdict == FAILED || $verdict == "cut short") ]]; then
		printf '\n## %s\n\n%s\n' "$title" "$(excerpt)" >>"$scratch/logs"
		[[ $verdict != FAILED ]] || excerpt
	fi
	title=
}

# excerpt indents both ends of the log. Of the lines of tests that pass it keeps only the last,
# which names the test that was running.
excerpt() {
	tr -d '\000-\010\013-\037' <"$log" | awk -v ends=60 '
		/^=== |--- PASS/ { running = $0; next }
		{ lines[++n] = $0; running = "" }
		END {
			if (running) lines[++n] = running
			for (i = 1; i <= n; i++)
				if (i <= ends || i > n - ends) print "    " substr(lines[i], 1, 400)
				else if (i == ends + 1) print "    [" n - 2 * ends " more lines]"
		}'
}

# add_timing WORKLOAD THEIRS OURS takes seconds, or a verdict for a side that has none.
add_timing() {
	LC_ALL=C awk -v name="$1" -v theirs="$2" -v ours="$3" '
		function ms(s) { return s + 0 > 0 ? sprintf("%.4g", 1e3 * s) : s }
		BEGIN {
			ratio = theirs + 0 > 0 && ours + 0 > 0 ? sprintf("%.2f×", theirs / ours) : ""
			print "| " name " | " ms(theirs) " | " ms(ours) " | " ratio " |"
		}' >>"$scratch/timings"
}

# end_report writes the file, and fails if a step did.
end_report() {
	enter_step
	local summary="Every step passed."
	if ((failures)); then
		summary="FAILED: $failures of the steps failed or did not finish."
	elif ((gaps)); then
		summary="Incomplete: no step failed, but $gaps were skipped or cut short."
	fi
	{
		printf '# Strut on a GPU\n\n**%s**\n\n' "$summary"
		echo "Parts: $report_parts. They took $SECONDS s, until $(date -u '+%F %R') UTC."
		printf '\n| Step | Result | Seconds | Note |\n|---|---|--:|---|\n'
		cat "$scratch/steps"
		if [[ -s $scratch/timings ]]; then
			printf '\n## Workloads\n\nThe median step. A ratio above 1 means that Strut is faster.\n'
			printf '\n| Workload | PyTorch ms | Strut ms | Ratio |\n|---|--:|--:|--:|\n'
			cat "$scratch/timings"
		fi
		cat "$scratch/logs"
	} >"$report_file" || return
	echo "$summary The report is $report_file"
	((failures == 0)) && [[ $obstacle != interrupted ]]
}
