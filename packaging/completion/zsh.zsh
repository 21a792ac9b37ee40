#compdef hearth
# The build appends names.sh, and _hearth_describe, which sets `subcommands` and `specs` for a
# command's name.

# The program that is profiled, and then its own arguments.
_hearth_command() {
    if ((CURRENT == 1)); then
        _alternative 'commands:command:_command_names -e' 'files:program:_files -g "*(-*)"'
    else
        _normal
    fi
}

# Takes a kind of name. In a list, the last one is completed.
_hearth_name() {
    local -a names=(${(f)"$(_hearth_names $1 "${(@)typed_words}")"})
    compadd -a names || { compset -P '*,' && compadd -a names }
}

_hearth() {
    local name wants_help
    local -a subcommands specs typed_words=("${(@)words[1,CURRENT-1]}" "${(@)words[CURRENT+1,-1]}")
    if ((CURRENT > 2)) && [[ $words[2] = help ]]; then
        wants_help=yes
        shift words
        ((CURRENT--))
    fi
    _hearth_describe ''
    while ((CURRENT > 2)) && _hearth_describe "$name$words[2]"; do
        name+="$words[2] "
        shift words
        ((CURRENT--))
    done
    [[ -n $name ]] || ((CURRENT == 2)) || return 1
    if ((CURRENT == 2 && $#subcommands)) && [[ $PREFIX != -* ]]; then
        [[ -n $name$wants_help ]] || subcommands+=("help:Print a command's help")
        _describe command subcommands
    elif [[ -z $wants_help ]]; then
        _arguments -s -S : $specs
    fi
}
