#!/usr/bin/env bash
# Cross-builds the Windows wheel with MinGW and tests it, and the pure wheel, under Wine.
#
#   packaging/wine.sh [PYTEST ARGUMENT...]      by default all but tests/client
#
# Needs uv, rustup, micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
# shellcheck source=packaging/scratch.sh
source "$(dirname "$0")/scratch.sh"
cd "$root"
work=$cache/wine version=3.11 # later ones ask WMI for the platform, which crashes Wine 8

native=$(python3 packaging/wheels.py x86_64-pc-windows-gnu)
pure=$(python3 packaging/wheels.py pure)
[[ -d $work/python ]] || micromamba create --quiet --yes --no-pyc \
  --prefix "$work/python" --platform win-64 --override-channels --channel conda-forge "python=$version"
echo "<fontconfig/>" >"$work/fonts.conf"

# Wine's server is waited for, so that none is left. Python crashes there if its output is a file.
windows() {
  # shellcheck disable=SC2016
  isolated "$work" WINEDEBUG=-all FONTCONFIG_FILE="$work/fonts.conf" WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml=' \
    sh -c 'wine "$@"; status=$?; wineserver --wait; exit $status' sh "$@" </dev/null 2>&1 | cat
}

# Rust's standard library imports ProcessPrng from a DLL that Wine 8 lacks.
prng=$work/home/.wine/drive_c/windows/system32/bcryptprimitives.dll
windows winecfg -v win10
[[ -f $prng ]] || x86_64-w64-mingw32-gcc -shared -o "$prng" -x c - <<'EOF'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
EOF

for engine in python native; do
  [[ $engine == native ]] && wheel=$native || wheel=$pure
  venv=$work/venv-$engine
  rm -rf "$venv"
  windows "$work/python/python.exe" -m venv "Z:$venv"
  unpack "$venv/Lib/site-packages" x86_64-pc-windows-msvc $version
  windows "$venv/Scripts/python.exe" -m pip install --quiet --no-index --no-deps "Z:$wheel"
  windows "$venv/Scripts/python.exe" packaging/smoke.py $engine "Z:$venv/Scripts"
done
(($#)) || set -- --ignore tests/client
windows "$venv/Scripts/python.exe" -m pytest --timeout 900 "$@"
