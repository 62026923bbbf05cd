# bash completion for liftblas

# What may follow a flag. Nothing is known to follow a toggle, which fails.
_liftblas_values() {
    case $1 in
@BASH_VALUES@
    *) return 1 ;;
    esac
}

_liftblas_flags() {
    local flag routine
    echo @FLAGS@ --help --version
    for flag in @ROUTINE_FLAGS@; do
        [[ $1 == "$flag".* ]] || continue
        for routine in @ROUTINES@; do
            echo "$flag.$routine="
        done
    done
}

# bash splits --flag=value into three words.
_liftblas() {
    local word=${COMP_WORDS[COMP_CWORD]} commands='@COMMANDS@' flag='' values i this
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        this=${COMP_WORDS[i]}
        if [[ $this == = ]]; then
            flag=${COMP_WORDS[i - 1]}
        elif [[ $flag ]]; then
            flag=''
        elif [[ $this == -- || " $commands " == *" $this "* ]]; then
            commands=''
        elif [[ $this == -* ]]; then
            _liftblas_values "$this" >/dev/null && flag=$this
        else
            # The rest is the program's own command line.
            declare -F _command_offset >/dev/null && _command_offset "$i"
            return 0
        fi
    done

    if [[ $flag ]]; then
        values=$(_liftblas_values "$flag")
        # With no match, bash goes on to file names.
        [[ $values == --files ]] || mapfile -t COMPREPLY < <(compgen -W "$values" -- "${word#=}")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_liftblas_flags "$word")" -- "$word")
        [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
    elif [[ $word != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -W "$commands" -- "$word")
    fi
    return 0
}

complete -o default -F _liftblas liftblas
