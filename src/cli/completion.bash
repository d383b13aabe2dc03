# shellcheck shell=bash
# The program completes its own commands, flags and names. Where it has none, bash offers files.
complete -o default -C 'dtrans complete' dtrans
