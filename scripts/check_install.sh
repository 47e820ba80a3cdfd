#!/usr/bin/env bash
# Install with base dependencies only, into a new environment, and run the demo outside the checkout.
#
#   scripts/check_install.sh wheel|git [VENV]
#
# VENV is kept, so that a later step can build on it and need not install torch again.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
venv=${2:-$scratch/venv}

"${PYTHON:-python3}" -m venv --clear "$venv"
bin=$(cd "$venv/bin" && pwd)
case $1 in
wheel)
    "$bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "$checkout"
    "$bin/pip" install --quiet "$scratch"/*.whl
    ;;
git) "$bin/pip" install --quiet "git+file://$checkout" ;;
*) echo "usage: $0 wheel|git [VENV]" >&2 && exit 2 ;;
esac

cd "$scratch"
unset PYTHONPATH
package=$("$bin/python" -c 'import expertgate; print(expertgate.__path__[0])')
diff --recursive --brief --exclude __pycache__ "$checkout/src/expertgate" "$package"
"$bin/expertgate" demo --keep tour | tee demo.txt
grep -q 'shapes / star' demo.txt
if "$bin/expertgate" serve tour/bank 2>serve.txt; then exit 1; fi
grep -F "pip install '.[serve]'" serve.txt
