# shellcheck shell=bash disable=SC2034
# Sourced by the project's scripts: what they need on a machine, and how they get it.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/derain
venv=$cache/venv

# Debian's and Ubuntu's names. The cross build takes the first list for the other architecture.
library_packages=(libglib2.0-dev liborc-0.4-dev libprotobuf-c-dev)
build_packages=(
    "${library_packages[@]}" gcc libc6-dev meson pkg-config protobuf-c-compiler
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
    libavcodec-dev libavformat-dev libavutil-dev libswscale-dev
)
pipeline_packages=(
    gstreamer1.0-tools gstreamer1.0-libav gstreamer1.0-plugins-{base,good,bad,ugly}
)
test_packages=(
    libsimde-dev
    ca-certificates ffmpeg git gstreamer1.0-rtsp libgstrtspserver-1.0-dev libimage-exiftool-perl
    motion parallel python3-venv
)
lint_packages=(clang clang-format clang-tidy libclang-rt-dev shellcheck)
docs_packages=(
    ca-certificates cmake flex g++ libclang-dev libjson-glib-dev libxml2-dev make python3-dev
    python3-gi python3-venv
)
deb_packages=(build-essential debhelper)

say() {
    printf '==> %s\n' "$*"
}

project_version() {
    sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs those that are missing, and names them first.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "There is no apt here. Going on, in case you have the like of: $*"
        return
    fi
    local package missing=()
    for package in $(printf '%s\n' "$@" | sort -u); do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing with apt: ${missing[*]}"
    if [[ " ${missing[*]} " == *" motion "* && -d /run/systemd/system ]]; then
        say "Masking motion.service, which would otherwise start recording from your webcam"
        as_root systemctl mask motion.service
    fi
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_python DIRECTORY PIP_ARGUMENT...: makes or updates a virtual environment.
install_python() {
    local directory=$1
    shift
    say "Installing with pip into $directory, unless it is there: $*"
    [[ -x $directory/bin/pip ]] || python3 -m venv "$directory"
    "$directory/bin/pip" install --quiet --no-compile --disable-pip-version-check "$@"
}

# setup_build DIRECTORY [MESON_OPTION...]
setup_build() {
    if [[ ! -f $1/build.ninja ]]; then
        meson setup "$@"
    elif (($# > 1)); then
        meson configure "$@"
    fi
}

# build DIRECTORY [MESON_OPTION...]
build() {
    say "Building in $1"
    setup_build "$@"
    ninja -C "$1"
}

# run_python BUILD_DIRECTORY ARGUMENT...: the tests' Python, with that build's programs in reach.
run_python() {
    meson devenv -C "$1" env --chdir="$PWD" "$venv/bin/python" "${@:2}"
}

# run_tests BUILD_DIRECTORY [PYTEST_ARGUMENT...]
run_tests() {
    local status=0
    rm -f "$1"/meson-logs/*.junit.xml
    say "Running the C tests"
    meson test -C "$1" --timeout-multiplier 4 --print-errorlogs || status=1
    say "Running the Python tests"
    # PyTorch's threads spin, which on a shared machine is slower than one thread.
    OMP_NUM_THREADS=1 run_python "$1" -m pytest -q --junitxml="$1/meson-logs/pytest.junit.xml" \
        "${@:2}" || status=1
    scripts/count_tests.py --failed-at-least $status "$1"/meson-logs/*.junit.xml
    return $status
}
