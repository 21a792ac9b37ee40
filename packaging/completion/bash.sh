# shellcheck shell=bash
# Completes hearth's command line, with or without the bash-completion package. The build appends
# names.sh, and _hearth_describe, which sets `subcommands`, `options` and `operand` for a command's
# name.

# Takes a kind of name, and the part of it that bash will replace, which begins after any colon.
# Names come from a profile, so they must not reach `compgen -W`, which would expand them.
_hearth_offer_names() {
    local kind=$1 typed=$2 line=${COMP_LINE:0:COMP_POINT} names name before start quote=""
    before=${line%"$typed"}
    [[ $before != *[\'\"] ]] || quote=${before: -1} before=${before%?}
    before=${before##*[ =]} typed=${typed//\\/}
    mapfile -t names < <(_hearth_names "$kind" "${COMP_WORDS[@]:0:COMP_CWORD}" "${COMP_WORDS[@]:COMP_CWORD+1}")
    # The second turn is for the last name of a list.
    for start in "$before$typed" "$(printf %s "$before$typed" | sed 's/.*,//')"; do
        for name in "${names[@]}"; do
            [[ $name = "$start"* ]] || continue
            name=$typed${name#"$start"}
            if [[ ! $quote ]]; then
                printf -v name %q "$name"
                COMPREPLY+=("${name//\\,/,}")
            elif [[ $name != *[\'\"\`\$\\!]* ]]; then
                COMPREPLY+=("$name")
            fi
        done
        ((${#COMPREPLY[@]} == 0)) || return 0
    done
}

# Takes a kind of word, as in the table, and what has been typed of it.
_hearth_offer() {
    local kind=$1 typed=$2 request
    case $kind in
    file) compopt -o default ;;
    folder) compopt -o dirnames ;;
    event | recorded_event | function) _hearth_offer_names "$kind" "$typed" ;;
    function_or_file)
        compopt -o default
        _hearth_offer_names function "$typed"
        ;;
    user) request=(-u) ;;
    choice\ *) request=(-W "${kind#choice }") ;;
    pid)
        local pids=(/proc/[0-9]*)
        request=(-P "${typed%"${typed##*,}"}" -W "${pids[*]#/proc/}")
        typed=${typed##*,}
        ;;
    command)
        compopt -o default
        [[ $typed = */* ]] || request=(-c)
        ;;
    esac
    [ -z "${request+set}" ] || mapfile -t COMPREPLY < <(compgen "${request[@]}" -- "$typed")
}

# Sets `awaited` to the kind of value that must follow this word, as in --output or -qo.
_hearth_await() {
    local word=$1 at
    awaited=flag
    if [[ $word = --* ]]; then
        awaited=${options[$word]:-flag}
        return
    fi
    for ((at = 1; at < ${#word} - 1; at++)); do
        [ "${options[-${word:at:1}]:-flag}" = flag ] || return 0
    done
    awaited=${options[-${word: -1}]:-flag}
}

_hearth() {
    local subcommands operand awaited=flag name="" at=1 typed=$2 word has_options=yes continued=any
    local -A options
    COMPREPLY=()
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} = help ]] && at=2 has_options=""
    _hearth_describe ""
    while ((at < COMP_CWORD)) && _hearth_describe "$name${COMP_WORDS[at]}"; do
        name+="${COMP_WORDS[at++]} "
    done
    [[ $name ]] || ((at == COMP_CWORD)) || return 0
    if ((at == COMP_CWORD && ${#subcommands[@]})) && [[ $typed != -* ]]; then
        [[ $name || ! $has_options ]] || subcommands+=(help)
        _hearth_offer "choice ${subcommands[*]}" "$typed"
        return
    fi
    [[ $has_options ]] || return 0

    # bash makes words of their own of the signs in --label=a=b and sched:sched_switch.
    for (( ; at < COMP_CWORD; at++)); do
        word=${COMP_WORDS[at]}
        if [[ $word =~ ^[=:]+$ ]]; then
            [[ $awaited != flag ]] || awaited=$continued
        elif [[ $awaited != flag ]]; then
            [[ $awaited = *event || $awaited = function* ]] && continued=$awaited || continued=any
            awaited=flag
        elif [[ $has_options && $word = -- ]]; then
            has_options=""
        elif [[ $has_options && $word = -?* ]]; then
            _hearth_await "$word"
        elif [[ $operand = command ]]; then
            if declare -F _command_offset >/dev/null; then _command_offset "$at"; else compopt -o default; fi
            return
        elif [[ $operand = function* ]]; then
            continued=$operand
        fi
    done

    if [[ $awaited != flag ]]; then
        _hearth_offer "$awaited" "$typed"
    elif [[ ${COMP_WORDS[COMP_CWORD]} =~ ^[=:]+$ ]]; then
        _hearth_offer "$continued" "$typed"
    elif [[ $has_options && $typed = -* ]]; then
        _hearth_offer "choice ${!options[*]}" "$typed"
    else
        _hearth_offer "$operand" "$typed"
    fi
}

complete -F _hearth hearth
