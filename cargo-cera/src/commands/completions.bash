
# Offers flags only after a dash. With nothing to offer, the shell completes a file's name.
_cargo_cera_or_files() {
    _cargo_cera "$@"
    [[ $2 == -* ]] && return
    local word offers=()
    for word in "${COMPREPLY[@]}"; do
        [[ $word == -* ]] || offers+=("$word")
    done
    COMPREPLY=("${offers[@]}")
}
complete -r cargo_cera
complete -F _cargo_cera_or_files -o bashdefault -o default cargo-cera

# Completes `cargo cera`, and leaves the rest of cargo to the function that had it.
_cargo_with_cera() {
    local at=1
    [[ ${COMP_WORDS[1]} == +* ]] && at=2
    if [[ ${COMP_WORDS[at]} == cera ]] && ((COMP_CWORD > at)); then
        local words=(cargo-cera "${COMP_WORDS[@]:at+1}") place=$((COMP_CWORD - at))
        local COMP_WORDS=("${words[@]}") COMP_CWORD=$place
        _cargo_cera_or_files cargo-cera "$2" "$3"
    elif [[ -n ${_cargo_without_cera-} ]]; then
        "$_cargo_without_cera" "$@"
    fi
}

if ! complete -p cargo &>/dev/null && declare -F _completion_loader >/dev/null; then
    _completion_loader cargo || true
fi
if [[ $(complete -p cargo 2>/dev/null) =~ -F\ ([^ ]+) && ${BASH_REMATCH[1]} != _cargo_with_cera ]]; then
    _cargo_without_cera=${BASH_REMATCH[1]}
fi
complete -F _cargo_with_cera -o bashdefault -o default cargo
