# shellcheck shell=bash
# The set-up that quickstart, test and .ci/run share. They source it, and it changes to the checkout's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

required=() # Debian packages that are missing
optional=()
python=python3
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

step() { printf '\n==> %s\n' "$*"; }
has() { command -v "$1" >/dev/null; }
has_header() { has "${CC:-cc}" && echo "#include <$1>" | "${CC:-cc}" -fopenmp -E - >/dev/null 2>&1; }
has_modules() { has python3 && python3 -c "import $1" 2>/dev/null; }
has_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

may_install() {
    has apt-get || return
    [[ $EUID == 0 ]] || { has sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; }
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
    if [[ $EUID == 0 ]]; then "${command[@]}"; else sudo "${command[@]}"; fi
}

want_build_tools() {
    has_header omp.h && has_header stdio.h || required+=(gcc libc6-dev)
    has cmake || required+=(cmake)
    has ninja || has make || required+=(ninja-build)
    has python3 || required+=(python3)
    if ! has_modules "jinja2, yaml"; then
        # Debian's packages serve only Debian's Python. Any other, and a user who may not install, gets a venv.
        if ! has_modules ensurepip || { [[ $(command -v python3) == /usr/bin/python3 ]] && may_install; }; then
            required+=(python3-jinja2 python3-yaml)
        fi
    fi
}

# A test that needs one of the optional packages is skipped without it, and says so.
want_test_tools() {
    has pkg-config || required+=(pkg-config)
    pkg-config --exists check 2>/dev/null || required+=(check)
    has_modules ensurepip || required+=(python3-venv)
    has c++ || required+=(g++)
    want_optional ccache clang-22 gfortran git libamdhip64-dev libclang-rt-22-dev lld-22 llvm-22 make openmpi-bin
    [[ $HOSTTYPE != x86_64 ]] || want_optional gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
}

want_optional() {
    local package
    for package; do has_package "$package" || optional+=("$package"); done
}

install_packages() {
    ((${#required[@]} + ${#optional[@]})) || return 0
    if may_install; then
        step "Installing ${required[*]} ${optional[*]}"
        apt_get update || echo "Could not update the package lists; trying those that are here."
        local package offered=()
        for package in "${optional[@]}"; do
            if apt-cache show "$package" >/dev/null 2>&1; then offered+=("$package"); else echo "No $package here."; fi
        done
        apt_get install -y --no-install-recommends "${required[@]}" "${offered[@]}" >/dev/null
    elif ((${#required[@]})); then
        printf 'Some tools are missing. On Debian or Ubuntu, install them with this command, and run %s again:\n\n' "$0"
        printf '    sudo apt-get update && sudo apt-get install -y %s\n' "${required[*]}"
        exit 1
    else
        echo "Some tests will be skipped. To run them too: sudo apt-get install -y ${optional[*]}"
    fi
}

# Sets $python to one that has the project's requirements and those of the given extras, in .venv if need be.
choose_python() {
    if [[ -x .venv/bin/python3 ]]; then python=$PWD/.venv/bin/python3; fi
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "Tilewright needs Python 3.11 or later as python3, and this is $("$python" --version)." >&2
        exit 1
    fi
    if [[ -n $("$python" scripts/missing_requirements.py "$@") ]]; then
        [[ -x .venv/bin/pip ]] || python3 -m venv --system-site-packages .venv
        python=$PWD/.venv/bin/python3
        local missing
        read -ra missing < <("$python" scripts/missing_requirements.py "$@")
        step "Installing ${missing[*]} into .venv"
        ((${#missing[@]} == 0)) || "$python" -m pip install --quiet --no-compile --disable-pip-version-check "${missing[@]}"
    fi
    python=$("$python" -c 'import sys; print(sys.executable)')
}

# configure FOLDER [CMAKE OPTION...]. TW_ARCHS and TW_INSTANCES in the environment are passed on.
configure() {
    local folder=$1 options=("-DPython3_EXECUTABLE=$python")
    shift
    if [[ ! -e $folder/CMakeCache.txt ]] && has ninja; then options+=(-G Ninja); fi
    if [[ -n ${TW_ARCHS:-} ]]; then options+=("-DTW_ARCHS=$TW_ARCHS"); fi
    if [[ -n ${TW_INSTANCES:-} ]]; then options+=("-DTW_INSTANCES=$TW_INSTANCES"); fi
    cmake -S . -B "$folder" "${options[@]}" "$@"
}

# build FOLDER [TARGET...]
build() {
    cmake --build "$1" --parallel "$jobs" ${2:+--target "${@:2}"}
}
