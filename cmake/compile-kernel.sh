#!/bin/sh
# compile-kernel.sh REPORT COMMAND...
# Keeps what a GPU compiler says in REPORT, and shows all of it but the figures of each kernel's resources.
report=$1
shift
"$@" 2>"$report"
status=$?
grep -Ev 'kernel-resource-usage|^ptxas info *: [^(]|bytes stack frame' "$report" >&2
exit $status
