# Sourced by the other scripts, with $checkout set. `setup run` or `setup dev` makes .venv current.
# Once it is, this starts no process.
venv=$checkout/.venv

setup() {
    local stamp=$venv/.ready-$1 made_for='' python
    [[ -f $stamp ]] && read -r made_for <"$stamp"
    if [[ $made_for == "$checkout" && ! $checkout/constraints.txt -nt $stamp &&
        ! $checkout/pyproject.toml -nt $stamp && -x $venv/bin/python ]]; then
        return
    fi
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -I "$checkout/scripts/make_venv.py" "$checkout" "$1" >&2 </dev/null
            return
        fi
    done
    echo "repogate needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    exit 1
}
