# shellcheck shell=bash

# Prints the names of a kind, one to a line, for bash and zsh alike. It takes the kind and then the
# words of the command line. A profile is read only from a local file, and for at most 5 seconds.
_hearth_names() {
    local kind=$1 program=${2/#\~\//$HOME/} word previous="" named="" operand="" tab=$'\t'
    shift 2
    command -v "$program" >/dev/null || program=hearth
    if [[ $kind = event ]]; then
        "$program" list --no-desc 2>/dev/null |
            awk '/^  [^ ]/ && !/\(not supported\)$/ { print $1; if ($2 == "OR") print $3 }'
        return
    fi
    for word; do
        [[ $word != = ]] || continue
        if [[ $word = --input=* ]]; then previous=-i word=${word#*=}; fi
        word=${word//[\\\"\']/}
        word=${word/#\~\//$HOME/}
        case $previous in
        -i | --input) named=$word ;;
        -o | --output) ;;
        *) if [[ -z $operand && -f $word && ! -x $word ]]; then operand=$word; fi ;;
        esac
        previous=$word
    done
    named=${named:-$operand}
    [[ -z $named || -f $named ]] || return 0
    set -- -q
    [[ -z $named ]] || set -- -q "--input=$named"
    if [[ $kind = recorded_event ]]; then
        timeout 5 "$program" info "$@" | sed -n 's/^Event  *\(.*\): [^:]*$/\1/p'
    else
        timeout 5 "$program" report "$@" --stdio --sort symbol --children -g none -t "$tab" |
            sed -n "s/ (inlined)\$//; s/.*$tab\\[.\\] //p"
    fi 2>/dev/null </dev/null
}
