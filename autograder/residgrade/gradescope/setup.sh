#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
source="$(cd "$(dirname "$0")" && pwd)"
root="$(dirname "$source")"
umask 022

if ! python3 -m pip --version || ! ldconfig -p | grep libseccomp.so.2; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip libseccomp2
fi
python3 -m pip install --quiet --target "$root/uv" uv

# uv fetches Python if the image's is too old. Students' code runs in it, so it is not under /root.
export UV_PYTHON_INSTALL_DIR="$root/python" UV_LINK_MODE=copy
uv="$root/uv/bin/uv"
PATH=/usr/local/bin:/usr/bin:/bin "$uv" venv --python "$(cat "$source/python-version")" "$root/environment"
"$uv" pip install --python "$root/environment/bin/python" --compile-bytecode \
    --requirement "$source/requirements.txt" "$source"/residlab-*.whl

# Fail now, rather than for every student, if the instructor's own solution cannot run here,
# confined as theirs will be.
"$root/environment/bin/python" -P -m residgrade.gradescope rehearse "$root"
