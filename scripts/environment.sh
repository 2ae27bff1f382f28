# Sourced by the other scripts. `environment NAME PIP_ARGUMENT...` sets $python to that of the
# virtual environment .venv-NAME, and installs into it on first use or when pyproject.toml changes.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

environment() {
    local folder="$root/.venv-$1" stamp
    shift
    python="$folder/bin/python"
    stamp="$folder/installed-$({ echo "$root" "$@"; cat "$root/pyproject.toml"; } | cksum | cut -d' ' -f1)"
    [ -e "$stamp" ] && return
    echo "Installing into $folder" >&2
    [ -x "$folder/bin/pip" ] || "${PYTHON:-python3}" -m venv "$folder"
    "$python" -m pip install --quiet --disable-pip-version-check "$@" >&2
    touch "$stamp"
}

TORCH=torch==2.13.0
