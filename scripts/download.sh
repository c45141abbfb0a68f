# shellcheck shell=sh
# For the scripts that download data sets.

if ! command -v curl >/dev/null; then
    echo "error: downloading needs curl (Debian and Ubuntu: curl); run: make deps" >&2
    exit 1
fi

# download URL FILE
download() {
    echo "Downloading $1" >&2
    curl --fail --location --silent --show-error --connect-timeout 20 --speed-limit 100 --speed-time 60 --output "$2" "$1"
}
