#compdef hearth
# The build appends _hearth_describe, which sets `subcommands` and `specs` for a command's name.

# The program that is profiled, and then its own arguments.
_hearth_command() {
    if ((CURRENT == 1)); then
        _alternative 'commands:command:_command_names -e' 'files:program:_files -g "*(-*)"'
    else
        _normal
    fi
}

_hearth() {
    local name wants_help
    local -a subcommands specs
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
